# A role refuses to start until this has run, so during a rollout the old pods serve until then.
apiVersion: batch/v1
kind: Job
metadata: {name: almanac-migrate}
spec:
  # A Job cannot be changed, so it must be gone before the next version is applied.
  ttlSecondsAfterFinished: 60
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - {name: almanac, image: almanac, args: [migrate]}
