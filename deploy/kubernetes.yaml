# Runs one shard of a benchmark in each pod of an Indexed Job, on Kubernetes 1.29 or later. It needs:
#   - the image that the Dockerfile builds, pushed to where the cluster pulls from and named below;
#   - a ReadWriteMany claim "context-bench" that holds bench.yaml, and gets the shards; user 1000 must be able to write;
#   - a secret "context-bench" with the key variables that bench.yaml names.
# Afterwards: context-bench report shard-*.json
apiVersion: batch/v1
kind: Job
metadata:
  name: context-bench
spec:
  completionMode: Indexed
  completions: 4 # the N of --shard below
  parallelism: 4
  backoffLimitPerIndex: 3 # for failed requests (exit 3) and evicted pods; a retry asks only for what is missing
  podFailurePolicy:
    rules:
      - action: FailJob # bad flags or input would fail every shard again
        onExitCodes: {operator: In, values: [2]}
      - action: FailIndex # a spent --budget would be spent again; nor does a retry mend a key, a quota or a gate
        onExitCodes: {operator: In, values: [1, 4]}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 330 # lets requests in flight finish
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: context-bench
          image: context-bench:0.3.0
          workingDir: /bench
          # SQLite is not safe on a network file system, so the store is on the pod's own disk. Once it is closed, an
          # archive of it is left for the next attempt.
          command:
            - sh
            - -c
            - |
              archive=store-$SHARD.tar
              if [ -f "$archive" ]; then tar -xf "$archive" -C /store || exit 1; fi
              context-bench "$@" &
              trap 'kill $!; wait $!' TERM
              wait $!
              code=$?
              [ -d /store/replies ] && tar -cf "$archive.new" -C /store replies && mv "$archive.new" "$archive"
              exit $code
            - sh
          args:
            - --config=bench.yaml
            - --shard=$(SHARD)/4
            - --cache-dir=/store/replies
            - --save=shard-$(SHARD).json
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom:
            - secretRef: {name: context-bench}
          volumeMounts:
            - {name: bench, mountPath: /bench}
            - {name: store, mountPath: /store}
      volumes:
        - name: bench
          persistentVolumeClaim: {claimName: context-bench}
        - name: store
          emptyDir: {}
