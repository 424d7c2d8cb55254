# Two instances of examples/kafka/enrich.sql. No test applies this to a cluster; docs/production.md says what was checked.
#
#   kubectl create configmap enrich-script --from-file=script.sql=enrich.sql
#   kubectl create secret generic enrich --from-literal=ASOF_TOKEN="$(openssl rand -hex 24)"
#   kubectl apply -f deploy/kubernetes.yaml
#
# Each key of the secret is a ${VARIABLE} of the script, so the brokers and their password can go there too.
apiVersion: v1
kind: Service
metadata:
  name: enrich
  labels: { app: enrich }
spec:
  clusterIP: None
  # Instances ask each other for the keys that they do not own, also while one of them restores.
  publishNotReadyAddresses: true
  selector: { app: enrich }
  ports:
    - { name: http, port: 8080 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: enrich
spec:
  serviceName: enrich
  replicas: 2
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: enrich }
  template:
    metadata:
      labels: { app: enrich }
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: asof
          image: asof # Where you have pushed the image of deploy/Dockerfile, with its tag.
          args: ["run", "/etc/asof/script.sql", "--threads", "1", "--state", "/var/lib/asof", "--listen", "0.0.0.0:8080", "--advertise", "$(POD_NAME).enrich"]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          envFrom:
            - secretRef: { name: enrich }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # /health fails while Kafka is down too, which a restart does not cure. So it may fail for five minutes.
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 20
          resources:
            requests: { cpu: "1", memory: 1Gi } # A core for each of --threads, whose default is all those of the node.
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: script, mountPath: /etc/asof, readOnly: true }
            - { name: state, mountPath: /var/lib/asof }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: script
          configMap: { name: enrich-script }
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: enrich
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: enrich }
