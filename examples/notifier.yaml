# Tells a Slack channel what needs a person, and what has rotated. It needs the address of an incoming webhook:
#
#   kubectl create secret generic chat --from-file=address=webhook-url.txt
apiVersion: silken.dev/v1alpha1
kind: Notifier
metadata:
  name: chat
spec:
  type: Slack
  secretRef:
    name: chat
  events: [Failed, AwaitingApproval, Drifted, Rotated, RolledBack]
