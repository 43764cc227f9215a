# The operator for a cluster that a central Argo CD serves. Its pod starts once the Secret argocd-hub exists.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../default
patches:
- target: {kind: Deployment}
  patch: |
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --argocd-kubeconfig=/etc/argocd-hub/kubeconfig
    - op: add
      path: /spec/template/spec/containers/0/volumeMounts
      value: [{name: argocd-hub, mountPath: /etc/argocd-hub, readOnly: true}]
    - op: add
      path: /spec/template/spec/volumes
      value: [{name: argocd-hub, secret: {secretName: argocd-hub}}]
