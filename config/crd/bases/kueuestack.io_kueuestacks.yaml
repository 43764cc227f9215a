---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: kueuestacks.kueuestack.io
spec:
  group: kueuestack.io
  names:
    kind: KueueStack
    listKind: KueueStackList
    plural: kueuestacks
    shortNames:
    - kstack
    singular: kueuestack
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.kueueVersion
      name: Version
      type: string
    - jsonPath: .status.workloads.pending
      name: Pending
      type: integer
    - jsonPath: .status.workloads.blocked
      name: Blocked
      type: integer
    - jsonPath: .status.diagnoses[0].reason
      name: Top Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          KueueStack describes a cluster's batch platform: how Kueue is installed, and its queues and flavors.
          Its status says why waiting jobs wait. The right to write one equals cluster-admin.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: spec is the platform that is wanted. An empty one only diagnoses.
            properties:
              acknowledgedFindings:
                description: acknowledgedFindings are reasons of findings that are
                  meant here, and so are left out of status, lint and plan.
                items:
                  description: FindingReason is the reason of a finding.
                  enum:
                  - AdmissionCheckNotActive
                  - AdmissionCheckNotFound
                  - AdmissionCheckUnused
                  - ArgoCDBehindWebhooks
                  - CohortLooksMistyped
                  - ConcurrentAdmissionOff
                  - DefaultLocalQueue
                  - FairSharingOff
                  - FlavorLabelsConflict
                  - FlavorMatchesNoNode
                  - FlavorNotFound
                  - KueueVizNotPublished
                  - KueueVizUnauthenticated
                  - LocalQueueClaimedTwice
                  - LowPriorityAboveDefault
                  - MinorVersionSkipped
                  - NameTooLongForLabel
                  - NamespaceAwaited
                  - NamespaceNotManaged
                  - NamespaceNotSelected
                  - OldStorageVersion
                  - ProvisioningRequestAPIMissing
                  - QuotaExceedsCapacity
                  - QuotaHandover
                  - TopologyLacksHostname
                  - UnknownKueueSetting
                  - VersionNewerThanKnown
                  - VisibilityAPIUnavailable
                  - WorkerClusterNotActive
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              admissionChecks:
                description: admissionChecks become AdmissionChecks, with their configs
                  and worker clusters. Queues list them by name.
                items:
                  description: AdmissionCheck becomes an AdmissionCheck, and the objects
                    that configure it.
                  properties:
                    acknowledgedFindings:
                      description: acknowledgedFindings are reasons of findings that
                        are meant here, and so are left out of status, lint and plan.
                      items:
                        description: FindingReason is the reason of a finding.
                        enum:
                        - AdmissionCheckNotActive
                        - AdmissionCheckNotFound
                        - AdmissionCheckUnused
                        - ArgoCDBehindWebhooks
                        - CohortLooksMistyped
                        - ConcurrentAdmissionOff
                        - DefaultLocalQueue
                        - FairSharingOff
                        - FlavorLabelsConflict
                        - FlavorMatchesNoNode
                        - FlavorNotFound
                        - KueueVizNotPublished
                        - KueueVizUnauthenticated
                        - LocalQueueClaimedTwice
                        - LowPriorityAboveDefault
                        - MinorVersionSkipped
                        - NameTooLongForLabel
                        - NamespaceAwaited
                        - NamespaceNotManaged
                        - NamespaceNotSelected
                        - OldStorageVersion
                        - ProvisioningRequestAPIMissing
                        - QuotaExceedsCapacity
                        - QuotaHandover
                        - TopologyLacksHostname
                        - UnknownKueueSetting
                        - VersionNewerThanKnown
                        - VisibilityAPIUnavailable
                        - WorkerClusterNotActive
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    annotations:
                      additionalProperties:
                        description: AnnotationValue is the value of an annotation.
                        maxLength: 16384
                        type: string
                      description: annotations are set on the object.
                      maxProperties: 64
                      type: object
                    controller:
                      description: controller leaves the check to any controller,
                        with parameters that the stack does not make.
                      properties:
                        name:
                          description: name is the check's controllerName. Kueue refuses
                            changes to it.
                          maxLength: 253
                          minLength: 1
                          type: string
                        parameters:
                          description: parameters names the object from which the
                            controller takes its settings, if it has any.
                          properties:
                            apiGroup:
                              description: apiGroup is the object's API group.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            kind:
                              description: kind is the object's kind.
                              maxLength: 63
                              minLength: 1
                              pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 63
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: parameters needs all of apiGroup, kind and name,
                              or none
                            rule: has(self.apiGroup) == has(self.name) && has(self.kind)
                              == has(self.name)
                      required:
                      - name
                      type: object
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: labels are set on the object.
                      maxProperties: 64
                      type: object
                    multiKueue:
                      description: multiKueue sends a job to one of several other
                        clusters.
                      properties:
                        annotations:
                          additionalProperties:
                            description: AnnotationValue is the value of an annotation.
                            maxLength: 16384
                            type: string
                          description: annotations are set on the object.
                          maxProperties: 64
                          type: object
                        clusters:
                          description: clusters are the workers, in order of preference.
                          items:
                            description: WorkerCluster becomes a MultiKueueCluster.
                              With only a name, it refers to one that is declared
                              elsewhere.
                            properties:
                              annotations:
                                additionalProperties:
                                  description: AnnotationValue is the value of an
                                    annotation.
                                  maxLength: 16384
                                  type: string
                                description: annotations are set on the object.
                                maxProperties: 64
                                type: object
                              clusterProfile:
                                description: clusterProfile names a ClusterProfile
                                  in Kueue's namespace. It needs Kueue's feature gate
                                  MultiKueueClusterProfile.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              kubeConfigSecret:
                                description: kubeConfigSecret names a Secret in Kueue's
                                  namespace, whose key kubeconfig reaches the worker.
                                  Only Kueue reads it.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              labels:
                                additionalProperties:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                  type: string
                                description: labels are set on the object.
                                maxProperties: 64
                                type: object
                              name:
                                description: name names the MultiKueueCluster.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - name
                            type: object
                            x-kubernetes-validations:
                            - message: set at most one of kubeConfigSecret and clusterProfile
                              rule: '!has(self.kubeConfigSecret) || !has(self.clusterProfile)'
                            - message: 'a cluster with neither kubeConfigSecret nor
                                clusterProfile is only referred to: remove its labels
                                and annotations'
                              rule: has(self.kubeConfigSecret) || has(self.clusterProfile)
                                || (!has(self.labels) && !has(self.annotations))
                          maxItems: 20
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        configName:
                          description: configName names the MultiKueueConfig. Unset,
                            it is the check's name. Checks that share one must agree
                            on it.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        labels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                            type: string
                          description: labels are set on the object.
                          maxProperties: 64
                          type: object
                      required:
                      - clusters
                      type: object
                    name:
                      description: name names the AdmissionCheck. A queue lists it
                        under admissionChecksStrategy.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    provisioningRequest:
                      description: provisioningRequest has an autoscaler provide a
                        job's nodes before the job starts.
                      properties:
                        annotations:
                          additionalProperties:
                            description: AnnotationValue is the value of an annotation.
                            maxLength: 16384
                            type: string
                          description: annotations are set on the object.
                          maxProperties: 64
                          type: object
                        configName:
                          description: configName names the ProvisioningRequestConfig.
                            Unset, it is the check's name. Checks that share one must
                            agree on it.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        labels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                            type: string
                          description: labels are set on the object.
                          maxProperties: 64
                          type: object
                        managedResources:
                          description: managedResources limits the request to the
                            pod sets that ask for one of these. A job with none passes
                            at once.
                          items:
                            description: QualifiedName is a label key or a resource
                              name, such as example.com/gpu.
                            maxLength: 317
                            minLength: 1
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                            type: string
                          maxItems: 100
                          type: array
                          x-kubernetes-list-type: set
                        parameters:
                          additionalProperties:
                            description: ProvisioningParameter is the value of a parameter
                              of a provisioning class.
                            maxLength: 255
                            type: string
                          description: parameters are passed to the class. Kueue copies
                            them into each job's namespace, so they must hold no secret.
                          maxProperties: 100
                          type: object
                        podSetMergePolicy:
                          description: podSetMergePolicy says which pod sets of a
                            job are asked for as one.
                          enum:
                          - IdenticalPodTemplates
                          - IdenticalWorkloadSchedulingRequirements
                          type: string
                        podSetUpdates:
                          description: podSetUpdates steers a job's pods to the nodes
                            that were provided.
                          properties:
                            nodeSelector:
                              description: nodeSelector is added to that of the pods.
                              items:
                                description: NodeSelectorUpdate is one label of a
                                  node selector, whose value the autoscaler gives.
                                properties:
                                  key:
                                    description: key is the label's key.
                                    maxLength: 317
                                    minLength: 1
                                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                    type: string
                                  valueFromProvisioningClassDetail:
                                    description: valueFromProvisioningClassDetail
                                      is the key in the request's status.provisioningClassDetails
                                      that holds the value.
                                    maxLength: 32768
                                    minLength: 1
                                    type: string
                                required:
                                - key
                                - valueFromProvisioningClassDetail
                                type: object
                              maxItems: 8
                              minItems: 1
                              type: array
                              x-kubernetes-list-map-keys:
                              - key
                              x-kubernetes-list-type: map
                          required:
                          - nodeSelector
                          type: object
                        provisioningClassName:
                          description: provisioningClassName says how the autoscaler
                            provides nodes. Its documentation lists the classes that
                            it has.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        retryStrategy:
                          description: retryStrategy says how often a request that
                            failed is made again, before the job is deactivated.
                          properties:
                            backoffBaseSeconds:
                              description: backoffBaseSeconds is the first delay,
                                which doubles with each retry. Kueue's default is
                                60.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            backoffLimitCount:
                              description: backoffLimitCount is the number of retries.
                                Kueue's default is 3.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                            backoffMaxSeconds:
                              description: backoffMaxSeconds is the longest delay.
                                Kueue's default is 1800.
                              format: int32
                              maximum: 2147483647
                              minimum: 0
                              type: integer
                          type: object
                      required:
                      - provisioningClassName
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of provisioningRequest, multiKueue and
                      controller
                    rule: '[has(self.provisioningRequest), has(self.multiKueue), has(self.controller)].exists_one(set,
                      set)'
                  - message: 'the check''s config gets its name, and Kueue allows
                      that at most 63 characters and no dot: change the name, or set
                      configName'
                    rule: '!((has(self.provisioningRequest) && !has(self.provisioningRequest.configName))
                      || (has(self.multiKueue) && !has(self.multiKueue.configName)))
                      || (size(self.name) <= 63 && !self.name.contains(''.''))'
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              adoptionPolicy:
                default: Never
                description: |-
                  adoptionPolicy says what to do about an object that exists already. Never reports it. Unowned takes it
                  unless something else manages it. Always takes it from Argo CD, Flux, Helm and controllers too, but
                  never from another stack or from AKS.
                enum:
                - Never
                - Unowned
                - Always
                type: string
              cohorts:
                description: cohorts become Cohorts. A cohort that has no quota or
                  parent need not be listed.
                items:
                  description: 'Cohort becomes a Cohort: a group of queues and cohorts
                    that lend each other unused quota.'
                  properties:
                    acknowledgedFindings:
                      description: acknowledgedFindings are reasons of findings that
                        are meant here, and so are left out of status, lint and plan.
                      items:
                        description: FindingReason is the reason of a finding.
                        enum:
                        - AdmissionCheckNotActive
                        - AdmissionCheckNotFound
                        - AdmissionCheckUnused
                        - ArgoCDBehindWebhooks
                        - CohortLooksMistyped
                        - ConcurrentAdmissionOff
                        - DefaultLocalQueue
                        - FairSharingOff
                        - FlavorLabelsConflict
                        - FlavorMatchesNoNode
                        - FlavorNotFound
                        - KueueVizNotPublished
                        - KueueVizUnauthenticated
                        - LocalQueueClaimedTwice
                        - LowPriorityAboveDefault
                        - MinorVersionSkipped
                        - NameTooLongForLabel
                        - NamespaceAwaited
                        - NamespaceNotManaged
                        - NamespaceNotSelected
                        - OldStorageVersion
                        - ProvisioningRequestAPIMissing
                        - QuotaExceedsCapacity
                        - QuotaHandover
                        - TopologyLacksHostname
                        - UnknownKueueSetting
                        - VersionNewerThanKnown
                        - VisibilityAPIUnavailable
                        - WorkerClusterNotActive
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    annotations:
                      additionalProperties:
                        description: AnnotationValue is the value of an annotation.
                        maxLength: 16384
                        type: string
                      description: annotations are set on the object.
                      maxProperties: 64
                      type: object
                    fairSharing:
                      description: fairSharing weighs this cohort against its siblings.
                      properties:
                        weight:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          anyOf:
                          - type: integer
                          - type: string
                          description: weight is the relative share. Kueue assumes
                            1.
                          maxLength: 64
                          x-kubernetes-int-or-string: true
                      type: object
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: labels are set on the object.
                      maxProperties: 64
                      type: object
                    name:
                      description: name names the Cohort.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    parentName:
                      description: parentName is the cohort that this one belongs
                        to.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    quotas:
                      description: quotas are shared by the members, on top of their
                        own.
                      items:
                        description: Quota is what a queue or cohort has of one flavor.
                        properties:
                          acknowledgedFindings:
                            description: acknowledgedFindings are reasons of findings
                              that are meant here, and so are left out of status,
                              lint and plan.
                            items:
                              description: FindingReason is the reason of a finding.
                              enum:
                              - AdmissionCheckNotActive
                              - AdmissionCheckNotFound
                              - AdmissionCheckUnused
                              - ArgoCDBehindWebhooks
                              - CohortLooksMistyped
                              - ConcurrentAdmissionOff
                              - DefaultLocalQueue
                              - FairSharingOff
                              - FlavorLabelsConflict
                              - FlavorMatchesNoNode
                              - FlavorNotFound
                              - KueueVizNotPublished
                              - KueueVizUnauthenticated
                              - LocalQueueClaimedTwice
                              - LowPriorityAboveDefault
                              - MinorVersionSkipped
                              - NameTooLongForLabel
                              - NamespaceAwaited
                              - NamespaceNotManaged
                              - NamespaceNotSelected
                              - OldStorageVersion
                              - ProvisioningRequestAPIMissing
                              - QuotaExceedsCapacity
                              - QuotaHandover
                              - TopologyLacksHostname
                              - UnknownKueueSetting
                              - VersionNewerThanKnown
                              - VisibilityAPIUnavailable
                              - WorkerClusterNotActive
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: set
                          borrowingLimit:
                            additionalProperties:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            description: borrowingLimit is the most that may be borrowed
                              on top of nominalQuota. A resource that is left out
                              has no limit.
                            maxProperties: 64
                            type: object
                          flavor:
                            description: flavor names a ResourceFlavor, which need
                              not be declared in this stack.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          fromNodes:
                            description: fromNodes sizes the quota from the flavor's
                              usable nodes.
                            properties:
                              percent:
                                default: 100
                                description: percent is the share.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                              resources:
                                description: resources are the resources to size.
                                items:
                                  description: QualifiedName is a label key or a resource
                                    name, such as example.com/gpu.
                                  maxLength: 317
                                  minLength: 1
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                  type: string
                                maxItems: 64
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - resources
                            type: object
                          lendingLimit:
                            additionalProperties:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            description: lendingLimit is the most that others may
                              borrow. A resource that is left out has no limit.
                            maxProperties: 64
                            type: object
                          nominalQuota:
                            additionalProperties:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            description: nominalQuota is the guaranteed amount of
                              each resource. With fromNodes it is the floor, and may
                              be unset.
                            maxProperties: 64
                            type: object
                        required:
                        - flavor
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'borrowingLimit and lendingLimit need a parent to share
                      with: set parentName or remove them'
                    rule: has(self.parentName) || !has(self.quotas) || self.quotas.all(q,
                      !has(q.borrowingLimit) && !has(q.lendingLimit))
                  - message: parentName must name another cohort
                    rule: '!has(self.parentName) || self.parentName != self.name'
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              deletionPolicy:
                default: Retain
                description: |-
                  deletionPolicy says what deleting the stack does. Retain leaves everything in place. Delete waits for
                  unfinished Workloads, then removes the queues and, last, Kueue.
                enum:
                - Retain
                - Delete
                type: string
              diagnostics:
                default: {}
                description: diagnostics tunes what this stack's status says about
                  waiting jobs.
                properties:
                  podsGraceSeconds:
                    default: 120
                    description: podsGraceSeconds is how long admitted work may lack
                      its pods before status mentions it.
                    format: int32
                    maximum: 86400
                    minimum: 0
                    type: integer
                  scope:
                    default: Cluster
                    description: scope is Cluster for every Workload, or OwnQueues
                      for those in this stack's queues.
                    enum:
                    - Cluster
                    - OwnQueues
                    type: string
                type: object
              flavorDiscovery:
                description: flavorDiscovery makes a ResourceFlavor for each pool
                  of nodes.
                properties:
                  groupBy:
                    description: groupBy holds the node labels whose values tell pools
                      apart. A flavor is named from those values.
                    items:
                      description: QualifiedName is a label key or a resource name,
                        such as example.com/gpu.
                      maxLength: 317
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                      type: string
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: list each label once
                      rule: self.all(key, self.exists_one(other, other == key))
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                      type: string
                    description: nodeSelector limits discovery to the nodes that have
                      these labels.
                    maxProperties: 64
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - groupBy
                type: object
              flavors:
                description: 'flavors become ResourceFlavors: the kinds of node that
                  quota is given for.'
                items:
                  description: Flavor becomes a ResourceFlavor.
                  properties:
                    acknowledgedFindings:
                      description: acknowledgedFindings are reasons of findings that
                        are meant here, and so are left out of status, lint and plan.
                      items:
                        description: FindingReason is the reason of a finding.
                        enum:
                        - AdmissionCheckNotActive
                        - AdmissionCheckNotFound
                        - AdmissionCheckUnused
                        - ArgoCDBehindWebhooks
                        - CohortLooksMistyped
                        - ConcurrentAdmissionOff
                        - DefaultLocalQueue
                        - FairSharingOff
                        - FlavorLabelsConflict
                        - FlavorMatchesNoNode
                        - FlavorNotFound
                        - KueueVizNotPublished
                        - KueueVizUnauthenticated
                        - LocalQueueClaimedTwice
                        - LowPriorityAboveDefault
                        - MinorVersionSkipped
                        - NameTooLongForLabel
                        - NamespaceAwaited
                        - NamespaceNotManaged
                        - NamespaceNotSelected
                        - OldStorageVersion
                        - ProvisioningRequestAPIMissing
                        - QuotaExceedsCapacity
                        - QuotaHandover
                        - TopologyLacksHostname
                        - UnknownKueueSetting
                        - VersionNewerThanKnown
                        - VisibilityAPIUnavailable
                        - WorkerClusterNotActive
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    annotations:
                      additionalProperties:
                        description: AnnotationValue is the value of an annotation.
                        maxLength: 16384
                        type: string
                      description: annotations are set on the object.
                      maxProperties: 64
                      type: object
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: labels are set on the object.
                      maxProperties: 64
                      type: object
                    name:
                      description: name names the ResourceFlavor.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    nodeLabels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: nodeLabels select the flavor's nodes. Kueue adds
                        them to the node selector of the pods that it admits.
                      maxProperties: 64
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                      - message: Kueue allows a flavor at most 8 nodeLabels
                        rule: size(self) <= 8
                    nodeTaints:
                      description: nodeTaints must be tolerated by a job for it to
                        get this flavor.
                      items:
                        description: Taint is a taint that the nodes of a flavor carry.
                        properties:
                          effect:
                            description: effect is NoSchedule, PreferNoSchedule or
                              NoExecute.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: key is the taint's key.
                            maxLength: 317
                            minLength: 1
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                            type: string
                          value:
                            description: value is the taint's value.
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    tolerations:
                      description: tolerations are added to the pods that Kueue admits
                        to this flavor.
                      items:
                        description: Toleration is a pod's toleration with bounds.
                          It converts to and from corev1.Toleration.
                        properties:
                          effect:
                            description: effect is the taint's effect. Unset tolerates
                              all effects.
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                          key:
                            description: key is the taint's key. Without one, operator
                              must be Exists and every taint is tolerated.
                            maxLength: 317
                            type: string
                          operator:
                            description: operator is Equal, which is assumed when
                              unset, or Exists.
                            enum:
                            - Equal
                            - Exists
                            type: string
                          tolerationSeconds:
                            description: tolerationSeconds limits how long a NoExecute
                              taint is tolerated.
                            format: int64
                            type: integer
                          value:
                            description: value is the taint's value, for Equal.
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                            type: string
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    topologyName:
                      description: |-
                        topologyName turns on topology-aware scheduling. Kueue then refuses changes to it and, before 0.20, to
                        nodeLabels and tolerations.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: a flavor with topologyName needs at least one entry in
                      nodeLabels
                    rule: '!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels)
                      > 0)'
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              install:
                description: install has Argo CD install Kueue. Omit it to use a Kueue
                  that something else manages.
                properties:
                  argoCD:
                    default: {}
                    description: argoCD describes the Application.
                    properties:
                      annotations:
                        additionalProperties:
                          description: AnnotationValue is the value of an annotation.
                          maxLength: 16384
                          type: string
                        description: annotations are set on the object.
                        maxProperties: 64
                        type: object
                      applicationName:
                        default: kueue
                        description: applicationName names the Application. It cannot
                          be changed. A new Helm release takes this name too.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                        x-kubernetes-validations:
                        - message: 'applicationName cannot be changed: a second Application
                            would install Kueue twice. To correct the field, remove
                            spec.install, apply, and add it back with the new value'
                          rule: self == oldSelf
                      destination:
                        default:
                          server: https://kubernetes.default.svc
                        description: |-
                          destination is this cluster, as Argo CD knows it. Unset, it is the server https://kubernetes.default.svc,
                          which a central Argo CD takes for its own cluster.
                        properties:
                          name:
                            description: name is the name under which the cluster
                              is registered.
                            maxLength: 253
                            minLength: 1
                            type: string
                          server:
                            description: server is the URL of the cluster's API server,
                              or its ARN on EKS.
                            maxLength: 2048
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                        x-kubernetes-validations:
                        - message: set exactly one of server and name
                          rule: has(self.server) != has(self.name)
                      labels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                          type: string
                        description: labels are set on the object.
                        maxProperties: 64
                        type: object
                      namespace:
                        default: argocd
                        description: namespace is where Argo CD reads Applications.
                          It cannot be changed.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                        x-kubernetes-validations:
                        - message: 'namespace cannot be changed: a second Application
                            would install Kueue twice. To correct the field, remove
                            spec.install, apply, and add it back with the new value'
                          rule: self == oldSelf
                      project:
                        default: default
                        description: project is the AppProject of the Application.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    type: object
                  chartRepository:
                    default: registry.k8s.io/kueue/charts
                    description: |-
                      chartRepository is where the chart is: an OCI path with no scheme, oci://host/path/kueue (Argo CD 3.1
                      and later), or the https URL of a Helm repository. It is passed to Argo CD unchanged.
                    maxLength: 2048
                    minLength: 1
                    type: string
                  config:
                    description: |-
                      config is Kueue's Configuration, as a JSON merge patch over the chart's default for that minor.
                      It may not set featureGates.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  featureGates:
                    description: featureGates turn Kueue's features on or off.
                    items:
                      description: FeatureGate turns one feature of Kueue on or off.
                      properties:
                        enabled:
                          description: enabled turns the feature on.
                          type: boolean
                        name:
                          description: name is the gate's name in Kueue.
                          maxLength: 128
                          pattern: ^[A-Za-z][A-Za-z0-9]*$
                          type: string
                      required:
                      - enabled
                      - name
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  helmValues:
                    description: |-
                      helmValues is a JSON merge patch over the values that the other fields give. It may not override
                      names, nor set a manager configuration when config is set.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kueueViz:
                    description: kueueViz installs Kueue's dashboard. Omit it for
                      none.
                    properties:
                      access:
                        default: PortForward
                        description: access is PortForward or Ingress. Hosts, TLS
                          and allowed origins all follow from it.
                        enum:
                        - PortForward
                        - Ingress
                        type: string
                      auth:
                        description: auth is TokenReview or Disabled. Unset, it is
                          Disabled for PortForward and TokenReview for Ingress.
                        enum:
                        - TokenReview
                        - Disabled
                        type: string
                      ingress:
                        description: ingress describes the two Ingresses, for Ingress.
                        properties:
                          annotations:
                            additionalProperties:
                              description: AnnotationValue is the value of an annotation.
                              maxLength: 16384
                              type: string
                            description: annotations are set on both Ingresses.
                            maxProperties: 64
                            type: object
                          backendHost:
                            description: backendHost is the host that the page dials.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          className:
                            description: className is the IngressClass. Unset uses
                              the cluster's default.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          from:
                            description: |-
                              from says where the Ingress controller's connections come from. A NetworkPolicy lets nothing else reach the
                              backend. Without it, the backend gets no Ingress.
                            items:
                              description: IngressSource is a place from which an
                                Ingress controller connects.
                              properties:
                                cidr:
                                  description: cidr holds the addresses of a load
                                    balancer, or of a controller on the host network.
                                  maxLength: 64
                                  minLength: 1
                                  type: string
                                namespace:
                                  description: namespace holds the controller's pods.
                                    Every pod in it can reach the backend.
                                  maxLength: 63
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of namespace and cidr
                                rule: has(self.__namespace__) != has(self.cidr)
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          frontendHost:
                            description: frontendHost is the host that people open.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          openTo:
                            description: |-
                              openTo is AnyToken to accept that TokenReview lets in every holder of a token of this cluster, every pod
                              included, to read every Pod. Without it, the backend gets no Ingress unless auth is Disabled.
                            enum:
                            - AnyToken
                            type: string
                          tlsSecretName:
                            description: tlsSecretName names a Secret in Kueue's namespace
                              with a certificate for both hosts. Unset means no TLS.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - backendHost
                        - frontendHost
                        type: object
                        x-kubernetes-validations:
                        - message: 'frontendHost and backendHost must differ: each
                            gets an Ingress for the whole host'
                          rule: self.frontendHost != self.backendHost
                      portForward:
                        default:
                          backendPort: 8081
                          frontendPort: 8080
                        description: portForward holds the local ports that people
                          forward, for PortForward.
                        properties:
                          backendPort:
                            default: 8081
                            description: backendPort is the port that the page dials.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          frontendPort:
                            default: 8080
                            description: frontendPort is the port that the browser
                              opens.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: frontendPort and backendPort must differ
                          rule: self.frontendPort != self.backendPort
                    type: object
                    x-kubernetes-validations:
                    - message: set ingress when access is Ingress, and only then
                      rule: (self.access == 'Ingress') == has(self.ingress)
                    - message: 'TokenReview sends tokens through the Ingress: set
                        ingress.tlsSecretName, or auth: Disabled'
                      rule: '!has(self.ingress) || has(self.ingress.tlsSecretName)
                        || (has(self.auth) && self.auth == ''Disabled'')'
                  namespace:
                    default: kueue-system
                    description: namespace is where Kueue runs. It cannot be changed.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: 'namespace cannot be changed: to move Kueue, uninstall
                        it and install it again. To correct the field, remove spec.install,
                        apply, and add it back with the new value'
                      rule: self == oldSelf
                  placement:
                    description: placement applies to Kueue's controller and both
                      KueueViz pods.
                    properties:
                      nodeSelector:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                          type: string
                        description: nodeSelector holds the labels that the nodes
                          must have.
                        maxProperties: 64
                        type: object
                        x-kubernetes-map-type: atomic
                      tolerations:
                        description: tolerations let the pods onto tainted nodes.
                        items:
                          description: Toleration is a pod's toleration with bounds.
                            It converts to and from corev1.Toleration.
                          properties:
                            effect:
                              description: effect is the taint's effect. Unset tolerates
                                all effects.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: key is the taint's key. Without one, operator
                                must be Exists and every taint is tolerated.
                              maxLength: 317
                              type: string
                            operator:
                              description: operator is Equal, which is assumed when
                                unset, or Exists.
                              enum:
                              - Equal
                              - Exists
                              type: string
                            tolerationSeconds:
                              description: tolerationSeconds limits how long a NoExecute
                                taint is tolerated.
                              format: int64
                              type: integer
                            value:
                              description: value is the taint's value, for Equal.
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  version:
                    description: |-
                      version is a release of Kueue's chart, such as 0.19.1, or a range within one minor, such as 0.19.*,
                      which follows new patch releases.
                    maxLength: 64
                    type: string
                    x-kubernetes-validations:
                    - message: use a release such as 0.19.1, with no leading v, or
                        a range within one minor such as 0.19.*
                      rule: self.matches('^(0|[1-9][0-9]{0,3})[.](0|[1-9][0-9]{0,3})[.]([*]|(0|[1-9][0-9]{0,3})(-[0-9A-Za-z.-]+)?)$')
                required:
                - version
                type: object
              priorityPreset:
                default: None
                description: priorityPreset Standard adds the classes low-priority
                  (100), medium-priority (500) and high-priority (1000).
                enum:
                - None
                - Standard
                type: string
              queueDefaults:
                description: queueDefaults holds what each queue has unless it says
                  otherwise. Labels and annotations are merged by key.
                properties:
                  acknowledgedFindings:
                    description: acknowledgedFindings are reasons of findings that
                      are meant here, and so are left out of status, lint and plan.
                    items:
                      description: FindingReason is the reason of a finding.
                      enum:
                      - AdmissionCheckNotActive
                      - AdmissionCheckNotFound
                      - AdmissionCheckUnused
                      - ArgoCDBehindWebhooks
                      - CohortLooksMistyped
                      - ConcurrentAdmissionOff
                      - DefaultLocalQueue
                      - FairSharingOff
                      - FlavorLabelsConflict
                      - FlavorMatchesNoNode
                      - FlavorNotFound
                      - KueueVizNotPublished
                      - KueueVizUnauthenticated
                      - LocalQueueClaimedTwice
                      - LowPriorityAboveDefault
                      - MinorVersionSkipped
                      - NameTooLongForLabel
                      - NamespaceAwaited
                      - NamespaceNotManaged
                      - NamespaceNotSelected
                      - OldStorageVersion
                      - ProvisioningRequestAPIMissing
                      - QuotaExceedsCapacity
                      - QuotaHandover
                      - TopologyLacksHostname
                      - UnknownKueueSetting
                      - VersionNewerThanKnown
                      - VisibilityAPIUnavailable
                      - WorkerClusterNotActive
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  admissionChecksStrategy:
                    description: admissionChecksStrategy is for the queues that have
                      none.
                    properties:
                      admissionChecks:
                        description: admissionChecks must all pass before a job starts.
                          An empty list spares a queue those of queueDefaults.
                        items:
                          description: AdmissionCheckRule applies one AdmissionCheck.
                          properties:
                            name:
                              description: name names the AdmissionCheck.
                              maxLength: 253
                              minLength: 1
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            onFlavors:
                              description: onFlavors limits the check to jobs that
                                get one of these flavors.
                              items:
                                description: ObjectName is a DNS subdomain.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              maxItems: 64
                              type: array
                              x-kubernetes-list-type: set
                          required:
                          - name
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    required:
                    - admissionChecks
                    type: object
                  admissionScope:
                    description: admissionScope is for the queues that have none.
                    properties:
                      admissionMode:
                        description: admissionMode UsageBasedAdmissionFairSharing
                          puts LocalQueues that have used less first.
                        enum:
                        - UsageBasedAdmissionFairSharing
                        - NoAdmissionFairSharing
                        type: string
                    required:
                    - admissionMode
                    type: object
                  annotations:
                    additionalProperties:
                      description: AnnotationValue is the value of an annotation.
                      maxLength: 16384
                      type: string
                    description: annotations are set on the object.
                    maxProperties: 64
                    type: object
                  closed:
                    description: closed is for the queues that do not set it.
                    type: boolean
                  cohortName:
                    description: cohortName is for the queues that have none. A queue
                      that sets a limit of its own must still name its cohort.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  concurrentAdmissionPolicy:
                    description: concurrentAdmissionPolicy is for the queues that
                      have none.
                    properties:
                      migration:
                        description: migration says whether a job that runs moves
                          to an earlier flavor.
                        properties:
                          constraints:
                            description: constraints limit where a job moves.
                            properties:
                              lastAcceptableFlavorName:
                                description: lastAcceptableFlavorName is the last
                                  flavor of the queue that is worth a move.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            type: object
                          mode:
                            description: mode TryPreferredFlavors moves the job when
                              an earlier flavor admits it. RetainFirstAdmission never
                              does.
                            enum:
                            - TryPreferredFlavors
                            - RetainFirstAdmission
                            type: string
                        required:
                        - mode
                        type: object
                        x-kubernetes-validations:
                        - message: constraints apply only when mode is TryPreferredFlavors
                          rule: '!has(self.constraints) || self.mode == ''TryPreferredFlavors'''
                    required:
                    - migration
                    type: object
                  fairSharing:
                    description: fairSharing is for the queues that have no weight.
                    properties:
                      weight:
                        allOf:
                        - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                        anyOf:
                        - type: integer
                        - type: string
                        description: weight is the relative share. Kueue assumes 1.
                        maxLength: 64
                        x-kubernetes-int-or-string: true
                    type: object
                  flavorFungibility:
                    description: flavorFungibility gives each policy that a queue
                      does not set.
                    properties:
                      preference:
                        description: preference decides between a flavor that needs
                          borrowing and one that needs preemption.
                        enum:
                        - BorrowingOverPreemption
                        - PreemptionOverBorrowing
                        type: string
                      whenCanBorrow:
                        description: whenCanBorrow is MayStopSearch, which Kueue assumes,
                          or TryNextFlavor.
                        enum:
                        - MayStopSearch
                        - TryNextFlavor
                        type: string
                      whenCanPreempt:
                        description: whenCanPreempt is TryNextFlavor, which Kueue
                          assumes, or MayStopSearch.
                        enum:
                        - MayStopSearch
                        - TryNextFlavor
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: preference applies only when whenCanBorrow and whenCanPreempt
                        are both TryNextFlavor
                      rule: '!has(self.preference) || (has(self.whenCanBorrow) &&
                        self.whenCanBorrow == ''TryNextFlavor'' && (!has(self.whenCanPreempt)
                        || self.whenCanPreempt == ''TryNextFlavor''))'
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                      type: string
                    description: labels are set on the object.
                    maxProperties: 64
                    type: object
                  namespaceSelector:
                    description: namespaceSelector is for the queues that have none.
                    properties:
                      matchExpressions:
                        description: matchExpressions must all hold.
                        items:
                          description: LabelRequirement relates a label's key to values.
                          properties:
                            key:
                              description: key is the label's key.
                              maxLength: 317
                              minLength: 1
                              pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              type: string
                            operator:
                              description: operator is In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: values are required for In and NotIn, and
                                refused otherwise.
                              items:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                type: string
                              maxItems: 1000
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          description: LabelValue is the value of a label.
                          maxLength: 63
                          pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                          type: string
                        description: matchLabels must all be present with these values.
                        maxProperties: 64
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                  preemption:
                    description: preemption gives each policy that a queue does not
                      set.
                    properties:
                      borrowWithinCohort:
                        description: borrowWithinCohort lets a job that must itself
                          borrow evict other borrowers.
                        properties:
                          maxPriorityThreshold:
                            description: maxPriorityThreshold spares jobs above this
                              priority.
                            format: int32
                            maximum: 2147483647
                            minimum: -2147483648
                            type: integer
                          policy:
                            description: policy is Never or LowerPriority.
                            enum:
                            - Never
                            - LowerPriority
                            type: string
                        type: object
                      reclaimWithinCohort:
                        description: reclaimWithinCohort chooses victims among jobs
                          that have borrowed this queue's quota.
                        enum:
                        - Never
                        - LowerPriority
                        - Any
                        type: string
                      withinClusterQueue:
                        description: withinClusterQueue chooses victims in the same
                          queue.
                        enum:
                        - Never
                        - LowerPriority
                        - LowerOrNewerEqualPriority
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'borrowWithinCohort needs reclaimWithinCohort: set
                        that to LowerPriority or Any'
                      rule: '!has(self.borrowWithinCohort) || !has(self.borrowWithinCohort.policy)
                        || self.borrowWithinCohort.policy == ''Never'' || (has(self.reclaimWithinCohort)
                        && self.reclaimWithinCohort != ''Never'')'
                  queueingStrategy:
                    description: queueingStrategy is for the queues that have none.
                    enum:
                    - StrictFIFO
                    - BestEffortFIFO
                    type: string
                  quotas:
                    description: |-
                      quotas come first in each queue, in this order. A queue's entry for the same flavor is laid over the one here,
                      resource by resource. Its other flavors follow.
                    items:
                      description: Quota is what a queue or cohort has of one flavor.
                      properties:
                        acknowledgedFindings:
                          description: acknowledgedFindings are reasons of findings
                            that are meant here, and so are left out of status, lint
                            and plan.
                          items:
                            description: FindingReason is the reason of a finding.
                            enum:
                            - AdmissionCheckNotActive
                            - AdmissionCheckNotFound
                            - AdmissionCheckUnused
                            - ArgoCDBehindWebhooks
                            - CohortLooksMistyped
                            - ConcurrentAdmissionOff
                            - DefaultLocalQueue
                            - FairSharingOff
                            - FlavorLabelsConflict
                            - FlavorMatchesNoNode
                            - FlavorNotFound
                            - KueueVizNotPublished
                            - KueueVizUnauthenticated
                            - LocalQueueClaimedTwice
                            - LowPriorityAboveDefault
                            - MinorVersionSkipped
                            - NameTooLongForLabel
                            - NamespaceAwaited
                            - NamespaceNotManaged
                            - NamespaceNotSelected
                            - OldStorageVersion
                            - ProvisioningRequestAPIMissing
                            - QuotaExceedsCapacity
                            - QuotaHandover
                            - TopologyLacksHostname
                            - UnknownKueueSetting
                            - VersionNewerThanKnown
                            - VisibilityAPIUnavailable
                            - WorkerClusterNotActive
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: set
                        borrowingLimit:
                          additionalProperties:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            x-kubernetes-int-or-string: true
                          description: borrowingLimit is the most that may be borrowed
                            on top of nominalQuota. A resource that is left out has
                            no limit.
                          maxProperties: 64
                          type: object
                        flavor:
                          description: flavor names a ResourceFlavor, which need not
                            be declared in this stack.
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        fromNodes:
                          description: fromNodes sizes the quota from the flavor's
                            usable nodes.
                          properties:
                            percent:
                              default: 100
                              description: percent is the share.
                              format: int32
                              maximum: 100
                              minimum: 1
                              type: integer
                            resources:
                              description: resources are the resources to size.
                              items:
                                description: QualifiedName is a label key or a resource
                                  name, such as example.com/gpu.
                                maxLength: 317
                                minLength: 1
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                type: string
                              maxItems: 64
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - resources
                          type: object
                        lendingLimit:
                          additionalProperties:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            x-kubernetes-int-or-string: true
                          description: lendingLimit is the most that others may borrow.
                            A resource that is left out has no limit.
                          maxProperties: 64
                          type: object
                        nominalQuota:
                          additionalProperties:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                            anyOf:
                            - type: integer
                            - type: string
                            maxLength: 64
                            x-kubernetes-int-or-string: true
                          description: nominalQuota is the guaranteed amount of each
                            resource. With fromNodes it is the floor, and may be unset.
                          maxProperties: 64
                          type: object
                      required:
                      - flavor
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  stopPolicy:
                    description: stopPolicy is for the queues that have none.
                    enum:
                    - None
                    - Hold
                    - HoldAndDrain
                    type: string
                type: object
              queues:
                description: queues each become a ClusterQueue and its LocalQueues.
                items:
                  description: Queue becomes a ClusterQueue and its LocalQueues. Where
                    a policy is unset, Kueue's default applies.
                  properties:
                    acknowledgedFindings:
                      description: acknowledgedFindings are reasons of findings that
                        are meant here, and so are left out of status, lint and plan.
                      items:
                        description: FindingReason is the reason of a finding.
                        enum:
                        - AdmissionCheckNotActive
                        - AdmissionCheckNotFound
                        - AdmissionCheckUnused
                        - ArgoCDBehindWebhooks
                        - CohortLooksMistyped
                        - ConcurrentAdmissionOff
                        - DefaultLocalQueue
                        - FairSharingOff
                        - FlavorLabelsConflict
                        - FlavorMatchesNoNode
                        - FlavorNotFound
                        - KueueVizNotPublished
                        - KueueVizUnauthenticated
                        - LocalQueueClaimedTwice
                        - LowPriorityAboveDefault
                        - MinorVersionSkipped
                        - NameTooLongForLabel
                        - NamespaceAwaited
                        - NamespaceNotManaged
                        - NamespaceNotSelected
                        - OldStorageVersion
                        - ProvisioningRequestAPIMissing
                        - QuotaExceedsCapacity
                        - QuotaHandover
                        - TopologyLacksHostname
                        - UnknownKueueSetting
                        - VersionNewerThanKnown
                        - VisibilityAPIUnavailable
                        - WorkerClusterNotActive
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    admissionChecksStrategy:
                      description: admissionChecksStrategy names the AdmissionChecks
                        that a job must pass. They need not be declared in this stack.
                      properties:
                        admissionChecks:
                          description: admissionChecks must all pass before a job
                            starts. An empty list spares a queue those of queueDefaults.
                          items:
                            description: AdmissionCheckRule applies one AdmissionCheck.
                            properties:
                              name:
                                description: name names the AdmissionCheck.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              onFlavors:
                                description: onFlavors limits the check to jobs that
                                  get one of these flavors.
                                items:
                                  description: ObjectName is a DNS subdomain.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                maxItems: 64
                                type: array
                                x-kubernetes-list-type: set
                            required:
                            - name
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      required:
                      - admissionChecks
                      type: object
                    admissionScope:
                      description: admissionScope says whether LocalQueues that have
                        used less go first.
                      properties:
                        admissionMode:
                          description: admissionMode UsageBasedAdmissionFairSharing
                            puts LocalQueues that have used less first.
                          enum:
                          - UsageBasedAdmissionFairSharing
                          - NoAdmissionFairSharing
                          type: string
                      required:
                      - admissionMode
                      type: object
                    annotations:
                      additionalProperties:
                        description: AnnotationValue is the value of an annotation.
                        maxLength: 16384
                        type: string
                      description: annotations are set on the object.
                      maxProperties: 64
                      type: object
                    closed:
                      description: |-
                        closed keeps new jobs out of the queue's LocalQueues, while those that wait or run go on. It needs the
                        admission policy in config/closed-queues.
                      type: boolean
                    cohortName:
                      description: cohortName is the cohort with which the queue shares
                        unused quota.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    concurrentAdmissionPolicy:
                      description: |-
                        concurrentAdmissionPolicy lets a job try all flavors at once. It needs Kueue 0.18 with the feature gate
                        ConcurrentAdmission. Kueue refuses to add, change or remove it once the ClusterQueue exists.
                      properties:
                        migration:
                          description: migration says whether a job that runs moves
                            to an earlier flavor.
                          properties:
                            constraints:
                              description: constraints limit where a job moves.
                              properties:
                                lastAcceptableFlavorName:
                                  description: lastAcceptableFlavorName is the last
                                    flavor of the queue that is worth a move.
                                  maxLength: 253
                                  minLength: 1
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              type: object
                            mode:
                              description: mode TryPreferredFlavors moves the job
                                when an earlier flavor admits it. RetainFirstAdmission
                                never does.
                              enum:
                              - TryPreferredFlavors
                              - RetainFirstAdmission
                              type: string
                          required:
                          - mode
                          type: object
                          x-kubernetes-validations:
                          - message: constraints apply only when mode is TryPreferredFlavors
                            rule: '!has(self.constraints) || self.mode == ''TryPreferredFlavors'''
                      required:
                      - migration
                      type: object
                    fairSharing:
                      description: fairSharing weighs this queue against the others
                        in its cohort.
                      properties:
                        weight:
                          allOf:
                          - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                          anyOf:
                          - type: integer
                          - type: string
                          description: weight is the relative share. Kueue assumes
                            1.
                          maxLength: 64
                          x-kubernetes-int-or-string: true
                      type: object
                    flavorFungibility:
                      description: flavorFungibility says whether to try the next
                        flavor before borrowing or preempting.
                      properties:
                        preference:
                          description: preference decides between a flavor that needs
                            borrowing and one that needs preemption.
                          enum:
                          - BorrowingOverPreemption
                          - PreemptionOverBorrowing
                          type: string
                        whenCanBorrow:
                          description: whenCanBorrow is MayStopSearch, which Kueue
                            assumes, or TryNextFlavor.
                          enum:
                          - MayStopSearch
                          - TryNextFlavor
                          type: string
                        whenCanPreempt:
                          description: whenCanPreempt is TryNextFlavor, which Kueue
                            assumes, or MayStopSearch.
                          enum:
                          - MayStopSearch
                          - TryNextFlavor
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: preference applies only when whenCanBorrow and whenCanPreempt
                          are both TryNextFlavor
                        rule: '!has(self.preference) || (has(self.whenCanBorrow) &&
                          self.whenCanBorrow == ''TryNextFlavor'' && (!has(self.whenCanPreempt)
                          || self.whenCanPreempt == ''TryNextFlavor''))'
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: labels are set on the object.
                      maxProperties: 64
                      type: object
                    localQueues:
                      description: localQueues are the names under which jobs reach
                        the queue.
                      items:
                        description: LocalQueue becomes one LocalQueue, or one in
                          each selected namespace.
                        properties:
                          acknowledgedFindings:
                            description: acknowledgedFindings are reasons of findings
                              that are meant here, and so are left out of status,
                              lint and plan.
                            items:
                              description: FindingReason is the reason of a finding.
                              enum:
                              - AdmissionCheckNotActive
                              - AdmissionCheckNotFound
                              - AdmissionCheckUnused
                              - ArgoCDBehindWebhooks
                              - CohortLooksMistyped
                              - ConcurrentAdmissionOff
                              - DefaultLocalQueue
                              - FairSharingOff
                              - FlavorLabelsConflict
                              - FlavorMatchesNoNode
                              - FlavorNotFound
                              - KueueVizNotPublished
                              - KueueVizUnauthenticated
                              - LocalQueueClaimedTwice
                              - LowPriorityAboveDefault
                              - MinorVersionSkipped
                              - NameTooLongForLabel
                              - NamespaceAwaited
                              - NamespaceNotManaged
                              - NamespaceNotSelected
                              - OldStorageVersion
                              - ProvisioningRequestAPIMissing
                              - QuotaExceedsCapacity
                              - QuotaHandover
                              - TopologyLacksHostname
                              - UnknownKueueSetting
                              - VersionNewerThanKnown
                              - VisibilityAPIUnavailable
                              - WorkerClusterNotActive
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: set
                          annotations:
                            additionalProperties:
                              description: AnnotationValue is the value of an annotation.
                              maxLength: 16384
                              type: string
                            description: annotations are set on the object.
                            maxProperties: 64
                            type: object
                          closed:
                            description: closed keeps new jobs out, while those that
                              wait or run go on. Unset, it is that of the queue.
                            type: boolean
                          fairSharing:
                            description: fairSharing weighs this LocalQueue against
                              the others of its queue.
                            properties:
                              weight:
                                allOf:
                                - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                                - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                                anyOf:
                                - type: integer
                                - type: string
                                description: weight is the relative share. Kueue assumes
                                  1.
                                maxLength: 64
                                x-kubernetes-int-or-string: true
                            type: object
                          labels:
                            additionalProperties:
                              description: LabelValue is the value of a label.
                              maxLength: 63
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                            description: labels are set on the object.
                            maxProperties: 64
                            type: object
                          name:
                            description: name is what jobs put in the label kueue.x-k8s.io/queue-name.
                              Unset, it is the queue's name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          namespace:
                            description: |-
                              namespace is awaited, not created. Unset, a LocalQueue is made in each namespace that Kueue manages and
                              the queue's namespaceSelector matches.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          stopPolicy:
                            description: stopPolicy Hold admits nothing more. HoldAndDrain
                              also evicts what runs.
                            enum:
                            - None
                            - Hold
                            - HoldAndDrain
                            type: string
                        type: object
                      maxItems: 1000
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: name names the ClusterQueue.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespaceSelector:
                      description: |-
                        namespaceSelector says which namespaces may use the queue. {} is every namespace. Unset, it is those
                        named in localQueues, and those that used the queue when the stack adopted it.
                      properties:
                        matchExpressions:
                          description: matchExpressions must all hold.
                          items:
                            description: LabelRequirement relates a label's key to
                              values.
                            properties:
                              key:
                                description: key is the label's key.
                                maxLength: 317
                                minLength: 1
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                type: string
                              operator:
                                description: operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: values are required for In and NotIn,
                                  and refused otherwise.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                  type: string
                                maxItems: 1000
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                            type: string
                          description: matchLabels must all be present with these
                            values.
                          maxProperties: 64
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    preemption:
                      description: preemption says which running jobs a waiting one
                        may evict.
                      properties:
                        borrowWithinCohort:
                          description: borrowWithinCohort lets a job that must itself
                            borrow evict other borrowers.
                          properties:
                            maxPriorityThreshold:
                              description: maxPriorityThreshold spares jobs above
                                this priority.
                              format: int32
                              maximum: 2147483647
                              minimum: -2147483648
                              type: integer
                            policy:
                              description: policy is Never or LowerPriority.
                              enum:
                              - Never
                              - LowerPriority
                              type: string
                          type: object
                        reclaimWithinCohort:
                          description: reclaimWithinCohort chooses victims among jobs
                            that have borrowed this queue's quota.
                          enum:
                          - Never
                          - LowerPriority
                          - Any
                          type: string
                        withinClusterQueue:
                          description: withinClusterQueue chooses victims in the same
                            queue.
                          enum:
                          - Never
                          - LowerPriority
                          - LowerOrNewerEqualPriority
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: 'borrowWithinCohort needs reclaimWithinCohort: set
                          that to LowerPriority or Any'
                        rule: '!has(self.borrowWithinCohort) || !has(self.borrowWithinCohort.policy)
                          || self.borrowWithinCohort.policy == ''Never'' || (has(self.reclaimWithinCohort)
                          && self.reclaimWithinCohort != ''Never'')'
                    queueingStrategy:
                      description: queueingStrategy StrictFIFO lets no job pass an
                        earlier one that does not fit. BestEffortFIFO does.
                      enum:
                      - StrictFIFO
                      - BestEffortFIFO
                      type: string
                    quotas:
                      description: |-
                        quotas lists flavors in order of preference. Flavors that list the same resources form one resource
                        group. Lists that overlap but differ are refused: write the missing resource with a quota of 0.
                      items:
                        description: Quota is what a queue or cohort has of one flavor.
                        properties:
                          acknowledgedFindings:
                            description: acknowledgedFindings are reasons of findings
                              that are meant here, and so are left out of status,
                              lint and plan.
                            items:
                              description: FindingReason is the reason of a finding.
                              enum:
                              - AdmissionCheckNotActive
                              - AdmissionCheckNotFound
                              - AdmissionCheckUnused
                              - ArgoCDBehindWebhooks
                              - CohortLooksMistyped
                              - ConcurrentAdmissionOff
                              - DefaultLocalQueue
                              - FairSharingOff
                              - FlavorLabelsConflict
                              - FlavorMatchesNoNode
                              - FlavorNotFound
                              - KueueVizNotPublished
                              - KueueVizUnauthenticated
                              - LocalQueueClaimedTwice
                              - LowPriorityAboveDefault
                              - MinorVersionSkipped
                              - NameTooLongForLabel
                              - NamespaceAwaited
                              - NamespaceNotManaged
                              - NamespaceNotSelected
                              - OldStorageVersion
                              - ProvisioningRequestAPIMissing
                              - QuotaExceedsCapacity
                              - QuotaHandover
                              - TopologyLacksHostname
                              - UnknownKueueSetting
                              - VersionNewerThanKnown
                              - VisibilityAPIUnavailable
                              - WorkerClusterNotActive
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: set
                          borrowingLimit:
                            additionalProperties:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            description: borrowingLimit is the most that may be borrowed
                              on top of nominalQuota. A resource that is left out
                              has no limit.
                            maxProperties: 64
                            type: object
                          flavor:
                            description: flavor names a ResourceFlavor, which need
                              not be declared in this stack.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          fromNodes:
                            description: fromNodes sizes the quota from the flavor's
                              usable nodes.
                            properties:
                              percent:
                                default: 100
                                description: percent is the share.
                                format: int32
                                maximum: 100
                                minimum: 1
                                type: integer
                              resources:
                                description: resources are the resources to size.
                                items:
                                  description: QualifiedName is a label key or a resource
                                    name, such as example.com/gpu.
                                  maxLength: 317
                                  minLength: 1
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                  type: string
                                maxItems: 64
                                minItems: 1
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - resources
                            type: object
                          lendingLimit:
                            additionalProperties:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            description: lendingLimit is the most that others may
                              borrow. A resource that is left out has no limit.
                            maxProperties: 64
                            type: object
                          nominalQuota:
                            additionalProperties:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              maxLength: 64
                              x-kubernetes-int-or-string: true
                            description: nominalQuota is the guaranteed amount of
                              each resource. With fromNodes it is the floor, and may
                              be unset.
                            maxProperties: 64
                            type: object
                        required:
                        - flavor
                        type: object
                      maxItems: 256
                      type: array
                      x-kubernetes-list-type: atomic
                    stopPolicy:
                      description: stopPolicy Hold admits nothing more. HoldAndDrain
                        also evicts what runs.
                      enum:
                      - None
                      - Hold
                      - HoldAndDrain
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'borrowingLimit and lendingLimit need a cohort to share
                      with: set cohortName or remove them'
                    rule: has(self.cohortName) || !has(self.quotas) || self.quotas.all(q,
                      !has(q.borrowingLimit) && !has(q.lendingLimit))
                  - message: 'an entry of localQueues has no namespace: give it one,
                      or set namespaceSelector ({} selects every namespace)'
                    rule: has(self.namespaceSelector) || !has(self.localQueues) ||
                      self.localQueues.all(l, has(l.__namespace__))
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              suspend:
                description: suspend pauses every write and deletion of managed objects.
                  Diagnosis and Argo CD go on.
                type: boolean
              topologies:
                description: topologies become Topologies, for topology-aware scheduling.
                items:
                  description: Topology becomes a Topology.
                  properties:
                    acknowledgedFindings:
                      description: acknowledgedFindings are reasons of findings that
                        are meant here, and so are left out of status, lint and plan.
                      items:
                        description: FindingReason is the reason of a finding.
                        enum:
                        - AdmissionCheckNotActive
                        - AdmissionCheckNotFound
                        - AdmissionCheckUnused
                        - ArgoCDBehindWebhooks
                        - CohortLooksMistyped
                        - ConcurrentAdmissionOff
                        - DefaultLocalQueue
                        - FairSharingOff
                        - FlavorLabelsConflict
                        - FlavorMatchesNoNode
                        - FlavorNotFound
                        - KueueVizNotPublished
                        - KueueVizUnauthenticated
                        - LocalQueueClaimedTwice
                        - LowPriorityAboveDefault
                        - MinorVersionSkipped
                        - NameTooLongForLabel
                        - NamespaceAwaited
                        - NamespaceNotManaged
                        - NamespaceNotSelected
                        - OldStorageVersion
                        - ProvisioningRequestAPIMissing
                        - QuotaExceedsCapacity
                        - QuotaHandover
                        - TopologyLacksHostname
                        - UnknownKueueSetting
                        - VersionNewerThanKnown
                        - VisibilityAPIUnavailable
                        - WorkerClusterNotActive
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    annotations:
                      additionalProperties:
                        description: AnnotationValue is the value of an annotation.
                        maxLength: 16384
                        type: string
                      description: annotations are set on the object.
                      maxProperties: 64
                      type: object
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: labels are set on the object.
                      maxProperties: 64
                      type: object
                    levels:
                      description: |-
                        levels run from the widest domain to the narrowest. Kueue refuses changes to them. From 0.20, it allows those
                        that keep kubernetes.io/hostname last.
                      items:
                        description: TopologyLevel is one level of a topology.
                        properties:
                          nodeLabel:
                            description: nodeLabel is the label whose value names
                              a node's domain. kubernetes.io/hostname may only come
                              last.
                            maxLength: 317
                            minLength: 1
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                            type: string
                        required:
                        - nodeLabel
                        type: object
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: name names the Topology.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - levels
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              workloadPriorityClasses:
                description: workloadPriorityClasses become WorkloadPriorityClasses.
                items:
                  description: WorkloadPriorityClass becomes a WorkloadPriorityClass.
                  properties:
                    acknowledgedFindings:
                      description: acknowledgedFindings are reasons of findings that
                        are meant here, and so are left out of status, lint and plan.
                      items:
                        description: FindingReason is the reason of a finding.
                        enum:
                        - AdmissionCheckNotActive
                        - AdmissionCheckNotFound
                        - AdmissionCheckUnused
                        - ArgoCDBehindWebhooks
                        - CohortLooksMistyped
                        - ConcurrentAdmissionOff
                        - DefaultLocalQueue
                        - FairSharingOff
                        - FlavorLabelsConflict
                        - FlavorMatchesNoNode
                        - FlavorNotFound
                        - KueueVizNotPublished
                        - KueueVizUnauthenticated
                        - LocalQueueClaimedTwice
                        - LowPriorityAboveDefault
                        - MinorVersionSkipped
                        - NameTooLongForLabel
                        - NamespaceAwaited
                        - NamespaceNotManaged
                        - NamespaceNotSelected
                        - OldStorageVersion
                        - ProvisioningRequestAPIMissing
                        - QuotaExceedsCapacity
                        - QuotaHandover
                        - TopologyLacksHostname
                        - UnknownKueueSetting
                        - VersionNewerThanKnown
                        - VisibilityAPIUnavailable
                        - WorkerClusterNotActive
                        type: string
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: set
                    annotations:
                      additionalProperties:
                        description: AnnotationValue is the value of an annotation.
                        maxLength: 16384
                        type: string
                      description: annotations are set on the object.
                      maxProperties: 64
                      type: object
                    description:
                      description: description says when to use the class.
                      maxLength: 2048
                      type: string
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                        type: string
                      description: labels are set on the object.
                      maxProperties: 64
                      type: object
                    name:
                      description: name is what jobs put in the label kueue.x-k8s.io/priority-class.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    value:
                      description: value is the priority. Higher goes first.
                      format: int32
                      maximum: 2147483647
                      minimum: -2147483648
                      type: integer
                  required:
                  - name
                  - value
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            default:
              observedGeneration: -1
            description: status is the health of the platform and the causes of waiting.
            properties:
              conditions:
                description: |-
                  conditions are Ready, Reconciling and Stalled, as kstatus reads them; ApplicationSynced, KueueAvailable,
                  KueueVizAvailable and QueuesReady, which count for Ready; and WorkloadsAdmitted, WorkloadsBlocked and
                  PodsRunning, which do not.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              diagnoses:
                description: |-
                  diagnoses are groups of like jobs that wait for one cause: Blocked, then Held, then Waiting, and within
                  each the largest first. If not all fit, the namespaces share the room.
                items:
                  description: Diagnosis is a group of like jobs that wait for one
                    cause.
                  properties:
                    clusterQueue:
                      description: clusterQueue is the queue that the jobs wait in,
                        if they reach one.
                      maxLength: 253
                      type: string
                    count:
                      description: count is the number of jobs in the group.
                      format: int32
                      type: integer
                    examples:
                      description: examples are the jobs that have waited longest,
                        as their owners know them.
                      items:
                        description: ObjectReference names an object.
                        properties:
                          apiVersion:
                            description: apiVersion is the object's API group and
                              version.
                            maxLength: 317
                            type: string
                          kind:
                            description: kind is the object's kind.
                            maxLength: 63
                            type: string
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            type: string
                          namespace:
                            description: namespace is unset for a cluster-scoped object.
                            maxLength: 63
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    fix:
                      description: fix is the least change that would start the jobs.
                      properties:
                        actor:
                          description: 'actor is who can make the change: the job''s
                            Owner or the cluster''s Admin.'
                          maxLength: 32
                          type: string
                        patch:
                          description: patch makes the change, where one patch can.
                          properties:
                            body:
                              description: body is the value of --patch.
                              maxLength: 4096
                              type: string
                            target:
                              description: target is the object to patch.
                              properties:
                                apiVersion:
                                  description: apiVersion is the object's API group
                                    and version.
                                  maxLength: 317
                                  type: string
                                kind:
                                  description: kind is the object's kind.
                                  maxLength: 63
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  type: string
                                namespace:
                                  description: namespace is unset for a cluster-scoped
                                    object.
                                  maxLength: 63
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type:
                              description: 'type is the value of --type: json or merge.'
                              maxLength: 32
                              type: string
                          required:
                          - body
                          - target
                          - type
                          type: object
                        summary:
                          description: summary says what to change.
                          maxLength: 2048
                          type: string
                      required:
                      - actor
                      - summary
                      type: object
                    forecast:
                      description: forecast is that of the group's job that is expected
                        to start first.
                      properties:
                        after:
                          description: after has jobs whose end lets this one in,
                            the last to end first. An AdmissionReport names only those
                            of its own namespace.
                          items:
                            description: ObjectReference names an object.
                            properties:
                              apiVersion:
                                description: apiVersion is the object's API group
                                  and version.
                                maxLength: 317
                                type: string
                              kind:
                                description: kind is the object's kind.
                                maxLength: 63
                                type: string
                              name:
                                description: name is the object's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is unset for a cluster-scoped
                                  object.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        basis:
                          description: |-
                            basis is the weakest source of the run times that the forecast rests on: Annotation, CronJob, LikeJobs, Queue or
                            TimeLimit. It is Preemption or Backoff if no job needs to end.
                          maxLength: 32
                          type: string
                        checks:
                          description: checks says that the job must then still pass
                            admission checks, whose time is not included.
                          type: boolean
                        earliest:
                          description: earliest begins the range, which is meant to
                            hold the true time in 8 cases of 10.
                          format: date-time
                          type: string
                        latest:
                          description: latest ends the range. It is unset if the job
                            may have to wait for one whose end is not known.
                          format: date-time
                          type: string
                        omittedAfter:
                          description: omittedAfter counts the other such jobs.
                          format: int32
                          type: integer
                        runs:
                          description: runs is the number of finished jobs in that
                            source.
                          format: int32
                          type: integer
                        start:
                          description: start is the time that is as likely to be too
                            early as too late.
                          format: date-time
                          type: string
                      required:
                      - basis
                      - earliest
                      - start
                      type: object
                    message:
                      description: message gives the cause with its objects and numbers.
                        The wording may change.
                      maxLength: 2048
                      type: string
                    noForecast:
                      description: noForecast says why some or all of the jobs have
                        no forecast, and what would give one. Only an AdmissionReport
                        has it.
                      maxLength: 2048
                      type: string
                    outlook:
                      description: outlook is Waiting (clears by itself), Blocked
                        (needs a change) or Held (paused on purpose).
                      maxLength: 32
                      type: string
                    ownerFix:
                      description: ownerFix is what the jobs' owner can do instead,
                        if fix is for an admin. Only an AdmissionReport has it.
                      properties:
                        actor:
                          description: 'actor is who can make the change: the job''s
                            Owner or the cluster''s Admin.'
                          maxLength: 32
                          type: string
                        patch:
                          description: patch makes the change, where one patch can.
                          properties:
                            body:
                              description: body is the value of --patch.
                              maxLength: 4096
                              type: string
                            target:
                              description: target is the object to patch.
                              properties:
                                apiVersion:
                                  description: apiVersion is the object's API group
                                    and version.
                                  maxLength: 317
                                  type: string
                                kind:
                                  description: kind is the object's kind.
                                  maxLength: 63
                                  type: string
                                name:
                                  description: name is the object's name.
                                  maxLength: 253
                                  type: string
                                namespace:
                                  description: namespace is unset for a cluster-scoped
                                    object.
                                  maxLength: 63
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                            type:
                              description: 'type is the value of --type: json or merge.'
                              maxLength: 32
                              type: string
                          required:
                          - body
                          - target
                          - type
                          type: object
                        summary:
                          description: summary says what to change.
                          maxLength: 2048
                          type: string
                      required:
                      - actor
                      - summary
                      type: object
                    preempted:
                      description: preempted are those of them that were preempted
                        last.
                      items:
                        description: PreemptedJob is a job that Kueue has evicted
                          to make room for another.
                        properties:
                          by:
                            description: by is the job that got the quota, while it
                              holds or awaits it. An AdmissionReport has it only for
                              a job of its own namespace.
                            properties:
                              apiVersion:
                                description: apiVersion is the object's API group
                                  and version.
                                maxLength: 317
                                type: string
                              kind:
                                description: kind is the object's kind.
                                maxLength: 63
                                type: string
                              name:
                                description: name is the object's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is unset for a cluster-scoped
                                  object.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          cause:
                            description: cause is Kueue's reason, such as InCohortReclamation.
                            maxLength: 128
                            type: string
                          job:
                            description: job is the job as its owner knows it.
                            properties:
                              apiVersion:
                                description: apiVersion is the object's API group
                                  and version.
                                maxLength: 317
                                type: string
                              kind:
                                description: kind is the object's kind.
                                maxLength: 63
                                type: string
                              name:
                                description: name is the object's name.
                                maxLength: 253
                                type: string
                              namespace:
                                description: namespace is unset for a cluster-scoped
                                  object.
                                maxLength: 63
                                type: string
                            required:
                            - kind
                            - name
                            type: object
                          message:
                            description: message says all this, and how often the
                              job has been preempted. The wording may change.
                            maxLength: 2048
                            type: string
                          time:
                            description: time is when it was preempted.
                            format: date-time
                            type: string
                        required:
                        - job
                        - message
                        - time
                        type: object
                      maxItems: 3
                      type: array
                      x-kubernetes-list-type: atomic
                    preemptedCount:
                      description: preemptedCount is the number of jobs in the group
                        that wait because they were preempted.
                      format: int32
                      type: integer
                    preemptionRefusal:
                      description: |-
                        preemptionRefusal is what keeps the jobs from preempting others: Policy, Priority, FairShare, InactiveQueue or
                        NoCandidates. The message has the numbers.
                      maxLength: 32
                      type: string
                    reason:
                      description: reason names the cause. More may be added.
                      maxLength: 128
                      type: string
                    sizes:
                      description: sizes has the resources in which the jobs differ.
                        The message then gives the numbers of the largest job.
                      items:
                        description: SizeRange is the least and the most that one
                          job of a group asks for, over all its pods.
                        properties:
                          max:
                            anyOf:
                            - type: integer
                            - type: string
                            description: max is the most that a job asks for.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          min:
                            anyOf:
                            - type: integer
                            - type: string
                            description: min is the least that a job asks for.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            x-kubernetes-int-or-string: true
                          resource:
                            description: resource is the name of a resource, or pods
                              for their number.
                            maxLength: 317
                            type: string
                        required:
                        - max
                        - min
                        - resource
                        type: object
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    stage:
                      description: 'stage is how far the jobs have come: Submission,
                        Queue, Quota, Checks or Pods.'
                      maxLength: 32
                      type: string
                    waitingSince:
                      description: waitingSince is when the job that has waited longest
                        began to wait.
                      format: date-time
                      type: string
                  required:
                  - count
                  - message
                  - outlook
                  - reason
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              findings:
                description: findings are warnings about the configuration. They do
                  not count for Ready.
                items:
                  description: Finding is a warning about the configuration.
                  properties:
                    cure:
                      description: cure says what to do about it.
                      maxLength: 2048
                      type: string
                    message:
                      description: message says what was found.
                      maxLength: 2048
                      type: string
                    object:
                      description: object is what the finding is about.
                      properties:
                        apiVersion:
                          description: apiVersion is the object's API group and version.
                          maxLength: 317
                          type: string
                        kind:
                          description: kind is the object's kind.
                          maxLength: 63
                          type: string
                        name:
                          description: name is the object's name.
                          maxLength: 253
                          type: string
                        namespace:
                          description: namespace is unset for a cluster-scoped object.
                          maxLength: 63
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    reason:
                      description: reason names the kind of finding. More may be added.
                      maxLength: 128
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              kueueVersion:
                description: kueueVersion is the version of the Kueue controller that
                  runs.
                maxLength: 128
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes, and -1 before the first pass.
                format: int64
                type: integer
              omittedDiagnoses:
                description: omittedDiagnoses counts the groups that did not fit.
                format: int32
                type: integer
              omittedFindings:
                description: omittedFindings counts the findings that did not fit.
                format: int32
                type: integer
              omittedRetiring:
                description: omittedRetiring counts the retiring objects that did
                  not fit.
                format: int32
                type: integer
              retiring:
                description: retiring lists the objects that have left the spec and
                  keep serving until nothing refers to them.
                items:
                  description: RetiringObject is an object that has left the spec
                    but is still in use.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's API group and version.
                      maxLength: 317
                      type: string
                    kind:
                      description: kind is the object's kind.
                      maxLength: 63
                      type: string
                    message:
                      description: message says what still refers to the object.
                      maxLength: 2048
                      type: string
                    name:
                      description: name is the object's name.
                      maxLength: 253
                      type: string
                    namespace:
                      description: namespace is unset for a cluster-scoped object.
                      maxLength: 63
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              workloads:
                description: workloads counts the unfinished jobs. It is unset until
                  they have been read.
                properties:
                  admitted:
                    description: admitted jobs hold quota and have passed their checks.
                    format: int32
                    type: integer
                  blocked:
                    description: blocked jobs will not start until a person acts.
                    format: int32
                    type: integer
                  pending:
                    description: pending jobs wait for admission, whatever their outlook.
                      Those that have no Workload yet are included.
                    format: int32
                    type: integer
                required:
                - admitted
                - blocked
                - pending
                type: object
            type: object
        required:
        - metadata
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name becomes a label value: use at most 63 characters'
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
