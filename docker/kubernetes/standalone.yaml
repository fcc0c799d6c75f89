# Two sidecars in pods of their own, behind a Service.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: grid-river
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: grid-river }
  template:
    metadata:
      labels: { app.kubernetes.io/name: grid-river }
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: grid-river }
      containers:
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
          readinessProbe:
            httpGet: { path: /readyz, port: grid-river }
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Lets the Service drop the pod before SIGTERM closes its port.
            preStop:
              exec: { command: [sleep, "3"] }
      volumes:
        - { name: grid-river-tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: grid-river
spec:
  selector: { app.kubernetes.io/name: grid-river }
  ports:
    - { name: http, port: 9400, targetPort: grid-river }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: grid-river
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: grid-river }
