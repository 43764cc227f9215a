# The whole operator. `make dist` derives install.yaml, the Helm chart and the OLM bundle from this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kueuestack-system
namePrefix: kueuestack-
labels:
- pairs:
    app.kubernetes.io/name: kueuestack
resources:
- ../crd
- ../rbac
- ../manager
- ../network-policy
patches:
# A deleted CRD takes every stack with it, so neither Argo CD, Flux nor Helm may delete one.
- target: {kind: CustomResourceDefinition}
  patch: |
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: all
      annotations:
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        helm.sh/resource-policy: keep
        kustomize.toolkit.fluxcd.io/prune: disabled
