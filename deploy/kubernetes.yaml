# Runs one shard of a benchmark in each pod of an Indexed Job. It needs:
#   - an image with the context-bench binary and CA certificates;
#   - a ReadWriteMany claim "context-bench" that holds bench.yaml, and gets the shards;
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
  backoffLimitPerIndex: 3 # a retry resumes from the shard's store, and repeats only failed requests
  podFailurePolicy:
    rules:
      - action: FailJob # bad flags or input would fail every shard again
        onExitCodes: {operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 330 # lets requests in flight finish
      containers:
        - name: context-bench
          image: context-bench:0.1.0
          workingDir: /bench
          command: [context-bench]
          args:
            - --config=bench.yaml
            - --shard=$(SHARD)/4
            - --cache-dir=store-$(SHARD)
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
      volumes:
        - name: bench
          persistentVolumeClaim: {claimName: context-bench}
