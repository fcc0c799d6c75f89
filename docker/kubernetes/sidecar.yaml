# A sidecar in each pod of your application. Needs Kubernetes 1.29 or later.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: shop }
  template:
    metadata:
      labels: { app.kubernetes.io/name: shop }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        # Your application. It reaches the sidecar at localhost:9400.
        - name: shop
          image: shop:1.0.0
      initContainers:
        - name: grid-river
          image: grid-river:0.1.0
          envFrom:
            # GRID_RIVER_REDIS, GRID_RIVER_ELASTICSEARCH and GRID_RIVER_TOKEN
            - secretRef: { name: grid-river }
          env:
            # Set here, or a Service named grid-river would set it to tcp://ADDRESS:PORT.
            - { name: GRID_RIVER_PORT, value: "9400" }
            - name: GRID_RIVER_NODE_ID
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          ports:
            - { name: grid-river, containerPort: 9400 }
          startupProbe:
            httpGet: { path: /healthz, port: grid-river }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: grid-river }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            # 512Mi for the sidecar, and 512Mi for each of 3 processes that run jsonata and module steps.
            limits: { memory: 2Gi }
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          volumeMounts:
            - { name: grid-river-tmp, mountPath: /tmp }
          # A native sidecar: it starts before the application and stops after it.
          restartPolicy: Always
          # No readinessProbe: an outage of Elasticsearch would take the whole pod out of its Service.
      volumes:
        - { name: grid-river-tmp, emptyDir: {} }
