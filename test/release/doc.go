// Package release tests what a release delivers, as its users meet it: install.yaml, the
// kustomization and `go install` from Git, the OLM bundle, the plugin's archive, and GitOps.
package release
