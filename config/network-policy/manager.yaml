# Only pods of this cluster get in, and only to the metrics port, which asks for a token.
# Egress stays open: the manager calls the API server alone, but its address differs in each cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: controller-manager
  namespace: system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kueuestack
      control-plane: controller-manager
  policyTypes:
  - Ingress
  ingress:
  - from:
    - namespaceSelector: {}
    ports:
    - port: 8443
      protocol: TCP
