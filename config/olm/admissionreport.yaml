# OLM wants an example of each API. The operator writes these; people only read them.
apiVersion: kueuestack.io/v1alpha1
kind: AdmissionReport
metadata:
  name: admission
