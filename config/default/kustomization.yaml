# The whole operator. `make dist` derives install.yaml and the OLM bundle from this.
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
