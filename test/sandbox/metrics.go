package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/transport"
)

const scraper = "metrics-scraper"

const scraperManifests = `
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: default, name: ` + scraper + `}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: ` + scraper + `}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueuestack-metrics-reader}
subjects: [{kind: ServiceAccount, namespace: default, name: ` + scraper + `}]
`

// Metrics is one scrape, by name.
type Metrics map[string]*dto.MetricFamily

// Sum adds up the gauges or counters of a name that have these labels, given as names and values in turn. Of a
// histogram it takes the count.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for _, series := range m[name].GetMetric() {
		matches := true
		for want := range slices.Chunk(labels, 2) {
			matches = matches && slices.ContainsFunc(series.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == want[0] && l.GetValue() == want[1] })
		}
		if matches {
			sum += series.GetGauge().GetValue() + series.GetCounter().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

// OperatorMetrics scrapes the operator's first pod, as an account that is bound to the role that ships for it.
func (c *Cluster) OperatorMetrics(ctx context.Context) (Metrics, error) {
	token, err := c.Token(ctx, "default", scraper)
	if err != nil {
		if err := c.Apply(ctx, []byte(scraperManifests)); err != nil {
			return nil, err
		}
		if token, err = c.Token(ctx, "default", scraper); err != nil {
			return nil, err
		}
	}
	return c.ScrapeOperator(ctx, token)
}

// ScrapeOperator is OperatorMetrics with any token, or none. A refusal gives an error that holds the HTTP status.
func (c *Cluster) ScrapeOperator(ctx context.Context, token string) (Metrics, error) {
	processes, err := c.Processes(ctx, OperatorNamespace, OperatorDeployment)
	if err != nil || len(processes) == 0 {
		return nil, errors.Join(errors.New("the operator has no ready pod"), err)
	}
	// The manager signs its own certificate.
	scrape, err := transport.New(&transport.Config{BearerToken: token, TLS: transport.TLSConfig{Insecure: true}})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+processes[0].MetricsAddress+"/metrics", http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := scrape.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("scraping the operator: %s", response.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(response.Body)
}
