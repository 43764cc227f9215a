package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kueuestack/kueuestack/test/sandbox/pki"
)

// The cluster's certificates.
const (
	authority      = "ca"
	serving        = "serving"
	tokenSigner    = "service-account"
	proxyAuthority = "front-proxy-ca"
	proxyClient    = "front-proxy"
)

func (c *Cluster) pair(name string) pki.Pair { return pki.Pair(c.path("pki", name)) }

func (c *Cluster) createCertificates(context.Context) error {
	return errors.Join(
		pki.NewAuthority(c.pair(authority), authority),
		pki.NewAuthority(c.pair(proxyAuthority), proxyAuthority),
		pki.Issue(c.pair(authority), c.pair(serving), serving),
		pki.Issue(c.pair(authority), c.pair(tokenSigner), tokenSigner),
		pki.Issue(c.pair(proxyAuthority), c.pair(proxyClient), proxyClient),
	)
}

// UserKubeconfig returns the path of a kubeconfig that authenticates as a user.
func (c *Cluster) UserKubeconfig(user string, groups ...string) (string, error) {
	path := c.path("users", rand.Text())
	return path, c.writeUserKubeconfig(path, user, groups...)
}

// ServiceAccountKubeconfig returns the path of a kubeconfig with a token of a ServiceAccount.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	token, err := c.Token(ctx, namespace, name)
	if err != nil {
		return "", err
	}
	path := c.path("users", rand.Text())
	return path, c.writeKubeconfig(path, namespace, &clientcmdapi.AuthInfo{Token: token})
}

// Token returns a bearer token of a ServiceAccount.
func (c *Cluster) Token(ctx context.Context, namespace, serviceAccount string) (string, error) {
	const year = 365 * 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(year))}}
	request, err := c.Clientset.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, serviceAccount, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return request.Status.Token, nil
}

func (c *Cluster) writeUserKubeconfig(path, user string, groups ...string) error {
	pair := pki.Pair(path)
	if err := pki.Issue(c.pair(authority), pair, user, groups...); err != nil {
		return err
	}
	return c.writeKubeconfig(path, metav1.NamespaceDefault, &clientcmdapi.AuthInfo{ClientCertificate: pair.CertFile(), ClientKey: pair.KeyFile()})
}

func (c *Cluster) writeKubeconfig(path, namespace string, user *clientcmdapi.AuthInfo) error {
	const name = "sandbox"
	ca, err := os.ReadFile(c.pair(authority).CertFile())
	if err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}
