# The hand-written part of the ClusterServiceVersion. `make dist` adds the name, version, images,
# icon and examples, and takes the Deployment and permissions from config/default.
apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  labels:
    operatorframework.io/arch.amd64: supported
    operatorframework.io/arch.arm64: supported
    operatorframework.io/os.linux: supported
  annotations:
    capabilities: Basic Install
    categories: AI/Machine Learning
    description: Installs Kueue through Argo CD, keeps its queues, and says why each waiting job waits.
    operators.operatorframework.io/internal-objects: '["admissionreports.kueuestack.io"]'
    repository: https://github.com/kueuestack/kueuestack
spec:
  displayName: KueueStack
  description: |
    One KueueStack object describes a cluster's batch platform. The operator installs
    [Kueue](https://kueue.sigs.k8s.io) and KueueViz through an Argo CD Application, keeps the
    cluster's flavors, cohorts and queues, and says why each waiting job waits and what would start it.

    ### Before you start

    To have Kueue installed, the cluster needs Argo CD. On OpenShift GitOps, set
    `spec.install.argoCD.namespace` to `openshift-gitops`. To use a Kueue that is already there,
    leave `spec.install` out. The operator starts without either and reports what is missing.

    The right to write a KueueStack equals cluster-admin.
  keywords: [kueue, batch, queueing, quota, gpu, argocd]
  maturity: alpha
  minKubeVersion: 1.30.0
  provider:
    name: The KueueStack project
    url: https://github.com/kueuestack/kueuestack
  maintainers:
  - name: The KueueStack project
    email: noreply@kueuestack.io
  links:
  - name: Source and manual
    url: https://github.com/kueuestack/kueuestack
  installModes:
  - {type: OwnNamespace, supported: false}
  - {type: SingleNamespace, supported: false}
  - {type: MultiNamespace, supported: false}
  - {type: AllNamespaces, supported: true}
  # Nothing is listed as required: OLM v1 refuses a bundle that has dependencies.
  customresourcedefinitions:
    owned:
    - name: kueuestacks.kueuestack.io
      version: v1alpha1
      kind: KueueStack
      displayName: Kueue Stack
      description: How Kueue is installed, and its queues and flavors. Its status says why waiting jobs wait.
      specDescriptors:
      - path: install
        displayName: Install Kueue
        description: Has Argo CD install Kueue. Leave it out to use a Kueue that is already there.
      - path: install.version
        displayName: Kueue version
        description: A version such as 0.19.1, or 0.19.* for automatic patch upgrades.
        x-descriptors: [urn:alm:descriptor:com.tectonic.ui:text]
      - path: install.argoCD.namespace
        displayName: Argo CD namespace
        description: Where the Application is created. It cannot change later.
        x-descriptors: [urn:alm:descriptor:io.kubernetes:Namespace]
      - path: install.kueueViz.access
        displayName: KueueViz access
        description: How people reach the dashboard.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:PortForward
        - urn:alm:descriptor:com.tectonic.ui:select:Ingress
      - path: install.kueueViz.ingress
        displayName: KueueViz Ingress
        description: The hosts and certificate of the dashboard.
        x-descriptors: [urn:alm:descriptor:com.tectonic.ui:fieldDependency:install.kueueViz.access:Ingress]
      - path: flavors
        displayName: Flavors
        description: The kinds of node that quota is given for.
      - path: queues
        displayName: Queues
        description: Each becomes a ClusterQueue and its LocalQueues.
      - path: cohorts
        displayName: Cohorts
        description: Groups of queues that lend each other idle quota.
      - path: priorityPreset
        displayName: Priority classes
        description: Standard adds low-priority, medium-priority and high-priority.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:select:None
        - urn:alm:descriptor:com.tectonic.ui:select:Standard
      - path: adoptionPolicy
        displayName: Adoption policy
        description: What to do about an object that exists already.
        x-descriptors: [urn:alm:descriptor:com.tectonic.ui:advanced]
      - path: deletionPolicy
        displayName: Deletion policy
        description: Whether deleting the stack also removes its queues and Kueue.
        x-descriptors: [urn:alm:descriptor:com.tectonic.ui:advanced]
      - path: suspend
        displayName: Suspend
        description: Pauses every write and deletion. Diagnosis goes on.
        x-descriptors:
        - urn:alm:descriptor:com.tectonic.ui:booleanSwitch
        - urn:alm:descriptor:com.tectonic.ui:advanced
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: The health of the platform, and whether jobs wait.
        x-descriptors: [urn:alm:descriptor:io.kubernetes.conditions]
      - path: kueueVersion
        displayName: Running Kueue version
        description: The version of the Kueue controller that runs.
        x-descriptors: [urn:alm:descriptor:text]
      - path: workloads.pending
        displayName: Pending Workloads
        description: How many wait for admission.
        x-descriptors: [urn:alm:descriptor:text]
      - path: workloads.blocked
        displayName: Blocked Workloads
        description: How many will never start until a person acts.
        x-descriptors: [urn:alm:descriptor:text]
    - name: admissionreports.kueuestack.io
      version: v1alpha1
      kind: AdmissionReport
      displayName: Admission Report
      description: Why the jobs of one namespace wait. The operator writes it.
      statusDescriptors:
      - path: conditions
        displayName: Conditions
        description: Whether jobs wait, and whether any needs a person to act.
        x-descriptors: [urn:alm:descriptor:io.kubernetes.conditions]
