# The rollup job alone, for a cluster without Helm. The chart in deploy/helm has this and the rest.
# Workers roll up every hour by themselves. With this job, give them HEADCOUNT_ROLLUP_SCHEDULE=off.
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
          enableServiceLinks: false # their variables look like settings
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: rollup
              image: registry.example.com/headcount:0.1.0 # where you pushed the image
              args: [rollup]
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              envFrom:
                - secretRef:
                    name: headcount # the workers' HEADCOUNT_ variables
