package main

import (
	"strings"

	olm "github.com/operator-framework/api/pkg/operators/v1alpha1"
)

// catalogEntry is a document of a file-based catalog. Its schema says which fields it has.
type catalogEntry struct {
	Schema  string `json:"schema"`
	Name    string `json:"name"`
	Package string `json:"package,omitempty"`

	DefaultChannel string    `json:"defaultChannel,omitempty"`
	Icon           *olm.Icon `json:"icon,omitempty"`

	Entries []channelEntry `json:"entries,omitempty"`

	Image         string             `json:"image,omitempty"`
	Properties    []property         `json:"properties,omitempty"`
	RelatedImages []olm.RelatedImage `json:"relatedImages,omitempty"`
}

type channelEntry struct {
	Name      string `json:"name"`
	SkipRange string `json:"skipRange"`
}

type property struct {
	Type  string `json:"type"`
	Value any    `json:"value"`
}

// csvMetadata is what a console shows of a bundle before it is pulled.
type csvMetadata struct {
	Annotations     map[string]string             `json:"annotations"`
	CRDDescriptions olm.CustomResourceDefinitions `json:"crdDescriptions"`
	Description     string                        `json:"description"`
	DisplayName     string                        `json:"displayName"`
	InstallModes    []olm.InstallMode             `json:"installModes"`
	Keywords        []string                      `json:"keywords"`
	Labels          map[string]string             `json:"labels"`
	Links           []olm.AppLink                 `json:"links"`
	Maintainers     []olm.Maintainer              `json:"maintainers"`
	Maturity        string                        `json:"maturity"`
	MinKubeVersion  string                        `json:"minKubeVersion"`
	Provider        olm.AppLink                   `json:"provider"`
}

// catalog returns a file-based catalog of one package, one channel and this bundle.
func catalog(csv *olm.ClusterServiceVersion, rel release) ([]byte, error) {
	return yamlDocuments(
		catalogEntry{Schema: "olm.package", Name: packageName, DefaultChannel: channel, Icon: &csv.Spec.Icon[0]},
		catalogEntry{
			Schema: "olm.channel", Name: channel, Package: packageName,
			Entries: []channelEntry{{Name: csv.Name, SkipRange: rel.skipRange()}},
		},
		catalogEntry{
			Schema: "olm.bundle", Name: csv.Name, Package: packageName, Image: rel.BundleImage,
			Properties:    bundleProperties(csv),
			RelatedImages: append([]olm.RelatedImage{{Name: "bundle", Image: rel.BundleImage}}, csv.Spec.RelatedImages...),
		},
	)
}

func bundleProperties(csv *olm.ClusterServiceVersion) []property {
	spec := csv.Spec
	properties := []property{{"olm.package", map[string]string{"packageName": packageName, "version": spec.Version.String()}}}
	for _, crd := range spec.CustomResourceDefinitions.Owned {
		_, group, _ := strings.Cut(crd.Name, ".")
		properties = append(properties, property{"olm.gvk", map[string]string{"group": group, "version": crd.Version, "kind": crd.Kind}})
	}
	return append(properties, property{"olm.csv.metadata", csvMetadata{
		Annotations:     csv.Annotations,
		CRDDescriptions: spec.CustomResourceDefinitions,
		Description:     spec.Description,
		DisplayName:     spec.DisplayName,
		InstallModes:    spec.InstallModes,
		Keywords:        spec.Keywords,
		Labels:          csv.Labels,
		Links:           spec.Links,
		Maintainers:     spec.Maintainers,
		Maturity:        spec.Maturity,
		MinKubeVersion:  spec.MinKubeVersion,
		Provider:        spec.Provider,
	}})
}
