# EKS's managed Argo CD runs outside the cluster, and deploys to it only once it is registered by ARN.
# Apply this before eks.yaml. It holds no credential: access comes from the capability's IAM role.
apiVersion: v1
kind: Secret
metadata:
  name: local-cluster
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: cluster
stringData:
  name: local-cluster
  server: arn:aws:eks:us-east-1:111122223333:cluster/demo
  project: default
