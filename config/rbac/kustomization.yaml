apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
# The manager's. role.yaml is generated from the markers in the Go source.
- service_account.yaml
- role.yaml
- role_binding.yaml
- leader_election.yaml
- metrics_auth.yaml
# For people and for Prometheus. Nothing binds these.
- admin_role.yaml
- viewer_role.yaml
- report_viewer_role.yaml
- metrics_reader_role.yaml
