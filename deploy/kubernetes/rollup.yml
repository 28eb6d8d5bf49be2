apiVersion: batch/v1
kind: CronJob
metadata:
  name: headcount-rollup
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid # two at once are safe, but wasteful
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: rollup
              image: headcount # built from the Dockerfile
              args: [rollup]
              envFrom:
                - secretRef:
                    name: headcount # the workers' HEADCOUNT_ variables
