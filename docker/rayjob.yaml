# One search on a Ray cluster that KubeRay makes for it and then removes. docs/cluster.md lists what it needs.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tracktune
spec:
  entrypoint: tracktune search /spec/spec.yaml --data /data --ray-address auto --require-mlflow
  shutdownAfterJobFinishes: true
  backoffLimit: 2  # a new attempt resumes from the store
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true  # adds workers while tasks wait, from minReplicas to maxReplicas
    authOptions: {mode: token}  # KubeRay generates the token and keeps it in a Secret
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: &unprivileged {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000}
          containers:
            - name: head
              image: &image tracktune  # as your cluster pulls it
              env:
                - {name: TRACKTUNE_STORE, value: /store}
                - name: MLFLOW_TRACKING_URI
                  valueFrom: {secretKeyRef: {name: tracktune, key: mlflow-tracking-uri}}
              resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 4Gi}}
              volumeMounts:
                - {name: spec, mountPath: /spec, readOnly: true}
                - {name: store, mountPath: /store}
                - &data-mount {name: data, mountPath: /data, readOnly: true}
          volumes:
            - {name: spec, configMap: {name: tracktune-spec}}
            - {name: store, persistentVolumeClaim: {claimName: tracktune-store}}
            - &data {name: data, persistentVolumeClaim: {claimName: tracktune-data, readOnly: true}}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            securityContext: *unprivileged
            containers:
              - name: worker
                image: *image
                resources: {limits: {cpu: "4", memory: 8Gi}}
                volumeMounts: [*data-mount]  # only trackers that read frames use it
            volumes: [*data]
