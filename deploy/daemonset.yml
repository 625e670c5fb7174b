# The exporter on every node with NVIDIA GPUs. Name your image below, and make the secret as
# docs/reference/deploy.md says.
apiVersion: v1
kind: Namespace
metadata:
  name: gwatt
  labels:
    # The stricter levels forbid hostPID and hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gwatt
  namespace: gwatt
  labels:
    app.kubernetes.io/name: gwatt
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gwatt
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gwatt
    spec:
      # NVIDIA's GPU Operator provides this class and this label.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      # A node that is tainted for a bad GPU is the one to watch.
      tolerations:
        - operator: Exists
      # The driver names processes by the host's PIDs.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: gwatt
          image: gwatt:0.1.0
          args: [serve, --listen, ":9400", --web.config.file, /etc/gwatt/web.yml]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            # With MIG in use, the driver sends no Xids to a client without this capability.
            - name: NVIDIA_MIG_MONITOR_DEVICES
              value: all
          ports:
            - name: metrics
              containerPort: 9400
          # No nvidia.com/gpu, which would take a GPU from the jobs: the image asks to see them all.
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
            limits:
              memory: 512Mi
          # It fails when the sampler is stuck or the container has lost its devices, and never
          # because a GPU is lost or hangs.
          livenessProbe:
            httpGet:
              path: /livez
              port: metrics
              scheme: HTTPS
            periodSeconds: 30
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # NVIDIA's runtime gives the MIG capability only to a container that may have this.
              # The exporter is not root and can gain no privilege, so it never holds it.
              add: [SYS_ADMIN]
          volumeMounts:
            - name: web
              mountPath: /etc/gwatt
              readOnly: true
            - name: pod-names
              mountPath: /var/log/containers
              readOnly: true
      volumes:
        - name: web
          secret:
            secretName: gwatt
        # It holds only links, whose names tell the pods'. The logs themselves stay out of reach.
        - name: pod-names
          hostPath:
            path: /var/log/containers
            type: Directory
