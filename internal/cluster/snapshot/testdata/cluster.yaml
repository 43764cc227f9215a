# One object of every kind. The word hunter2 marks what must never reach a snapshot.
apiVersion: v1
kind: List
items:
- apiVersion: kueuestack.io/v1alpha1
  kind: KueueStack
  metadata:
    name: platform
    annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}
  spec:
    install:
      version: 0.19.1
      chartRepository: https://charts.example.com/hunter2
      argoCD: {annotations: {notify: hunter2}, destination: {server: https://hunter2.example.com}}
      kueueViz: {access: Ingress, ingress: {frontendHost: hunter2, backendHost: hunter2, annotations: {auth: hunter2}}}
      config: {token: hunter2}
      helmValues: {password: hunter2}
    flavors: [{name: spot, annotations: {note: hunter2}}]
    queueDefaults: {cohortName: org, annotations: {note: hunter2}}
    topologies: [{name: racks, annotations: {note: hunter2}, levels: [{nodeLabel: rack}]}]
    cohorts: [{name: org, annotations: {note: hunter2}}]
    workloadPriorityClasses: [{name: urgent, value: 9, annotations: {note: hunter2}}]
    queues:
    - name: batch
      annotations: {note: hunter2}
      quotas: [{flavor: spot, nominalQuota: {cpu: 4}}]
      localQueues: [{namespace: team, annotations: {note: hunter2}}]
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata:
    name: batch
    labels: {kueuestack.io/stack: platform}
    annotations: {note: hunter2, argocd.argoproj.io/tracking-id: "queues:kueue.x-k8s.io/ClusterQueue:/batch"}
    managedFields: [{manager: hunter2}]
  spec:
    cohortName: org
    namespaceSelector: {}
    resourceGroups: [{coveredResources: [cpu], flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 4}]}]}]
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {namespace: team, name: batch}, spec: {clusterQueue: batch}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: spot}, spec: {nodeLabels: {pool: spot}}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: org}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: racks}, spec: {levels: [{nodeLabel: rack}]}}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 9}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: budget}, spec: {controllerName: example.com/budget}}
- {apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {tier: gold}, annotations: {owner: hunter2}}}
- apiVersion: v1
  kind: Node
  metadata: {name: node-1, labels: {pool: spot}}
  spec: {providerID: hunter2, taints: [{key: spot, effect: NoSchedule}]}
  status:
    allocatable: {cpu: 8}
    addresses: [{type: Hostname, address: hunter2}]
    images: [{names: [hunter2]}]
    conditions: [{type: Ready, status: "True", message: hunter2}]
- {apiVersion: v1, kind: LimitRange, metadata: {namespace: team, name: limits}, spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: kata}, handler: hunter2, overhead: {podFixed: {cpu: 250m}}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7, description: hunter2}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {namespace: kueue-system, name: kueue-controller-manager}
  spec:
    template:
      spec:
        containers:
        - name: manager
          image: hunter2.example.com/kueue:v0.19.1
          args: [--config=/etc/kueue.yaml, --token=hunter2, "--feature-gates=PriorityBoost=true,PartialAdmission=false"]
          env: [{name: TOKEN, value: hunter2}]
          volumeMounts: [{name: config, mountPath: /etc/kueue.yaml, subPath: config.yaml}]
        volumes:
        - {name: config, configMap: {name: kueue-manager-config}}
        - {name: cert, secret: {secretName: hunter2}}
  status: {availableReplicas: 1}
- apiVersion: v1
  kind: ConfigMap
  metadata: {namespace: kueue-system, name: kueue-manager-config}
  data:
    other: hunter2
    config.yaml: |
      # hunter2
      multiKueue: {origin: hunter2}
      integrations: {frameworks: [batch/job, pod]}
      fairSharing: {preemptionStrategies: [LessThanInitialShare]}
      resources: {excludeResourcePrefixes: [example.com/]}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    namespace: team
    name: job-train-1
    uid: workload-uid
    creationTimestamp: "2026-01-01T10:00:00Z"
    annotations: {provreq.kueue.x-k8s.io/token: hunter2, kueue.x-k8s.io/priority-boost: "3"}
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: job-uid, controller: true}]
  spec:
    queueName: batch
    priority: 9
    priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: urgent}
    podSets:
    - name: main
      count: 3
      minCount: 2
      template: &template
        metadata: {annotations: {note: hunter2}}
        spec: &pod
          priorityClassName: high
          serviceAccountName: hunter2
          nodeSelector: {pool: spot}
          tolerations: [{key: spot, operator: Exists}]
          imagePullSecrets: [{name: hunter2}]
          volumes: [{name: data, secret: {secretName: hunter2}}]
          initContainers: [{name: fetch, image: hunter2, command: [hunter2], restartPolicy: Always}]
          containers:
          - name: main
            image: hunter2
            command: [hunter2]
            args: [hunter2]
            env: [{name: TOKEN, value: hunter2}]
            envFrom: [{secretRef: {name: hunter2}}]
            livenessProbe: {exec: {command: [hunter2]}}
            resources: {requests: {cpu: 1}}
  status:
    reclaimablePods: [{name: main, count: 1}]
    requeueState: {count: 1}
    admission:
      clusterQueue: batch
      podSetAssignments:
      - name: main
        count: 3
        flavors: {cpu: spot}
        resourceUsage: {cpu: 3}
        topologyAssignment:
          levels: [kubernetes.io/hostname]
          slices: [{domainCount: 2, valuesPerLevel: [{individual: {prefix: node-, roots: [a, b]}}], podCounts: {individual: [2, 1]}}]
    unhealthyNodes: [{name: node-b}]
    admissionChecks:
    - {name: budget, state: Pending, message: counting, podSetUpdates: [{name: main, annotations: {token: hunter2}}]}
    - {name: nodes, state: Ready, message: "", podSetUpdates: [{name: main, labels: {token: hunter2}, nodeSelector: {batch: "7"}}]}
    conditions: [{type: QuotaReserved, status: "True", reason: QuotaReserved, lastTransitionTime: "2026-01-01T10:00:01Z"}]
- apiVersion: batch/v1
  kind: Job
  metadata: {namespace: team, name: train, uid: job-uid, labels: {kueue.x-k8s.io/queue-name: batch}}
  spec: {suspend: true, parallelism: 3, completions: 3, template: *template}
  status: {succeeded: 1, conditions: [{type: Suspended, status: "True", message: hunter2}]}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: team, name: train-a, labels: {kueue.x-k8s.io/podset: main}}
  spec: *pod
  status:
    phase: Pending
    initContainerStatuses: [{name: fetch, image: hunter2, state: {terminated: {message: hunter2}}}]
    containerStatuses: [{name: main, image: hunter2, state: {waiting: {reason: ErrImagePull}}, lastState: {terminated: {message: hunter2}}}]
- apiVersion: v1
  kind: Event
  metadata: {namespace: team, name: train.1}
  involvedObject: {kind: Job, name: train, uid: job-uid}
  reason: FailedCreate
  message: exceeded quota
  lastTimestamp: "2026-01-01T10:00:02Z"
  source: {host: hunter2}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {namespace: monitoring, name: agent}
  spec: {template: *template}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: kube-system, name: kube-proxy-a, annotations: {kubernetes.io/config.mirror: hunter2}}
  spec:
    nodeName: a
    containers: [{name: main, image: hunter2, command: [hunter2], resources: {requests: {cpu: 100m}}}]
  status: {phase: Running, message: hunter2}
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: shop
    name: web-5d-x
    labels: {pod-template-hash: 5d, customer: hunter2}
    annotations: {argocd.argoproj.io/tracking-id: hunter2}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d, uid: set-uid, controller: true}]
  spec:
    nodeName: a
    nodeSelector: {customer: hunter2}
    overhead: {cpu: 10m}
    initContainers: [{name: hunter2, resources: {requests: {memory: 1Gi}}}]
    containers: [{name: hunter2, image: hunter2, resources: {requests: {cpu: 2, memory: 1Mi}}}]
  status: {phase: Running, podIP: hunter2, conditions: [{type: Ready, status: "False", message: hunter2}]}
- apiVersion: v1
  kind: Pod
  metadata:
    namespace: team
    name: train-b
    labels: {kueue.x-k8s.io/podset: main}
    annotations: {kueue.x-k8s.io/workload: job-train-1, kueue.x-k8s.io/podset-required-topology: rack}
  spec: {nodeName: a, containers: [{name: main, resources: {requests: {cpu: 1}}}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: team, name: train-c, uid: pod-uid, labels: {kueue.x-k8s.io/podset: main}}
  spec:
    schedulerName: default-scheduler
    runtimeClassName: kata
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {app: hunter2}}}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: hunter2}}}]
    volumes: [{name: hunter2, persistentVolumeClaim: {claimName: hunter2}}]
    containers: [{name: main, ports: [{name: hunter2, containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 1}}}]
  status:
    phase: Pending
    nominatedNodeName: a
    conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no room, lastTransitionTime: "2026-01-01T10:00:03Z"}]
- apiVersion: v1
  kind: Event
  metadata: {namespace: team, name: train-c.1}
  involvedObject: {kind: Pod, name: train-c, uid: pod-uid}
  reason: NotTriggerScaleUp
  message: max node group size reached
  lastTimestamp: "2026-01-01T10:00:04Z"
  source: {component: cluster-autoscaler, host: hunter2}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata: {name: provision}
spec: {provisioningClassName: queued.example.com}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: workers}
spec: {clusters: [west]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: west}
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: west}
status:
  conditions:
  - {type: Active, status: "False", reason: ClientConnectionFailed, message: "dial tcp hunter2:6443", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata: {name: job-train-1-provision-1, namespace: team}
spec:
  parameters: {token: hunter2}
status:
  conditions:
  - {type: Accepted, status: "True", reason: Queued, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve, namespace: team, labels: {}, annotations: {note: hunter2}}
spec: {replicas: 2, template: {metadata: {labels: {kueue.x-k8s.io/queue-name: training, note: hunter2}}, spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}
---
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {components: [{template: {apiVersion: v1, kind: Secret, stringData: {token: hunter2}}}]}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {suspend: true, trainer: {args: [hunter2]}}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {replicatedJobs: [{name: train, template: {spec: {template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}]}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {leaderWorkerTemplate: {size: 2, workerTemplate: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {entrypoint: hunter2, rayClusterSpec: {headGroupSpec: {rayStartParams: {password: hunter2}, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: ray.io/v1
kind: RayService
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {serveConfigV2: hunter2, rayClusterConfig: {headGroupSpec: {rayStartParams: {password: hunter2}, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {headGroupSpec: {rayStartParams: {password: hunter2}, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {mpiReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {jaxReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {paddleReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {pytorchReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {tfReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {xgbReplicaSpecs: {Worker: {replicas: 2, template: {spec: {containers: [{name: main, env: [{name: TOKEN, value: hunter2}]}]}}}}}
---
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: {name: serve, namespace: team, labels: {kueue.x-k8s.io/queue-name: training}, annotations: {note: hunter2}}
spec: {arguments: [hunter2], sparkConf: {password: hunter2}, executor: {instances: 2}}
---
apiVersion: v1
kind: Event
metadata: {name: serve.1, namespace: team}
involvedObject: {apiVersion: ray.io/v1, kind: RayCluster, name: serve}
reason: InvalidRayClusterSpec
message: The head group has no container
