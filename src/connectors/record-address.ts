/** From `topic:partition:offset`. A topic's name has no colon. */
export function parseRecordAddress(address: string): { topic: string; partition: number; offset: number } {
  const [topic, partition, offset] = address.split(':');
  return { topic, partition: Number(partition), offset: Number(offset) };
}

export function describeRecord(address: string): string {
  const { topic, partition, offset } = parseRecordAddress(address);
  return `topic '${topic}', partition ${partition}, offset ${offset}`;
}
