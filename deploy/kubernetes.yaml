# Daemons with a card each. Set the image, the keys' path and the range in `allow`.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cuzk
data:
  cuzk.toml: |
    [daemon]
    listen = "0.0.0.0:9820"
    status_listen = "0.0.0.0:9821"
    # Must hold the nodes too, whose kubelets make the probes.
    allow = ["10.0.0.0/8"]
    shutdown_delay = "5s"

    [srs]
    param_cache = "/keys"

    [gpus]
    # The pod has the card to itself.
    reserve = "0"

    [logging]
    format = "json"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cuzk
spec:
  replicas: 3
  # A new pod needs the old one's card.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: cuzk}
  template:
    metadata:
      labels: {app: cuzk}
    spec:
      # Above daemon.shutdown_grace.
      terminationGracePeriodSeconds: 90
      automountServiceAccountToken: false
      containers:
        - name: cuzk
          image: cuzk:0.1.0
          ports:
            - {name: grpc, containerPort: 9820}
            - {name: status, containerPort: 9821}
          resources:
            # The page cache counts towards the limit, and each proof reads the part of its key that
            # is not on the card. For 32 GiB sectors that is up to 41 GiB for PoRep and 48 GiB for
            # WindowPoSt, and the jobs take 4 GiB. Add 32Gi for SnapDeals.
            requests: {cpu: "4", memory: 96Gi}
            limits: {memory: 96Gi, nvidia.com/gpu: 1}
          readinessProbe:
            httpGet: {path: /healthz, port: status}
            periodSeconds: 2
          # /healthz fails while keys load, which is no reason to restart.
          livenessProbe:
            httpGet: {path: /metrics, port: status}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/cuzk, readOnly: true}
            - {name: keys, mountPath: /keys, readOnly: true}
      volumes:
        - name: config
          configMap: {name: cuzk}
        - name: keys
          hostPath: {path: /var/tmp/filecoin-proof-parameters, type: Directory}
---
# Headless, for a balancer that spreads calls. Curio keeps one connection, which a cluster address
# would tie to one pod.
apiVersion: v1
kind: Service
metadata:
  name: cuzk
spec:
  clusterIP: None
  selector: {app: cuzk}
  ports:
    - {name: grpc, port: 9820, appProtocol: kubernetes.io/h2c}
    - {name: status, port: 9821}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cuzk
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: cuzk}
