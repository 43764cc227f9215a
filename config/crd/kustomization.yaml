apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/kueuestack.io_admissionreports.yaml
- bases/kueuestack.io_kueuestacks.yaml
