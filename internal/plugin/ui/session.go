package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const (
	tokenParameter = "token"
	cookieName     = "kueuestack-ui"
)

// session keeps the other users of the machine, who can reach loopback too, away from the pages.
type session struct {
	// secret is the value of the cookie.
	secret string
	// root is the random path under which all is served, and the cookie's path. A browser sends a cookie to every
	// port of a host, so a cookie for / would go to any server that another user runs here.
	root string
	// onSignIn is given the token that replaces a spent one.
	onSignIn func(next string)

	lock sync.Mutex
	// token buys the cookie. It works once, because an address that was clicked stays on the browser's command
	// line, which every user can read.
	token string
}

func newSession(onSignIn func(next string)) *session {
	return &session{secret: rand.Text(), root: "/" + strings.ToLower(rand.Text()), token: rand.Text(), onSignIn: onSignIn}
}

// require passes on the requests that have the cookie, with the root taken off their path.
func (s *session) require(next http.Handler) http.Handler {
	next = http.StripPrefix(s.root, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		signedIn := slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return isSecret(c.Value, s.secret) })
		switch {
		case signedIn && s.canonical(r.URL.EscapedPath()) != r.URL.EscapedPath():
			http.Redirect(w, r, strings.TrimSuffix(s.canonical(r.URL.EscapedPath())+"?"+r.URL.RawQuery, "?"), http.StatusSeeOther)
		case signedIn:
			next.ServeHTTP(w, r)
		case r.Method == http.MethodGet && s.spend(query.Get(tokenParameter)):
			// Strict would hold the cookie back after a click in a terminal that is itself a web page.
			http.SetCookie(w, &http.Cookie{Name: cookieName, Value: s.secret, Path: s.root, HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del(tokenParameter)
			http.Redirect(w, r, strings.TrimSuffix(s.root+r.URL.EscapedPath()+"?"+query.Encode(), "?"), http.StatusSeeOther)
		default:
			http.Error(w, "Refused: open the last address that 'kubectl kueuestack ui' has printed. Each one works once.", http.StatusForbidden)
		}
	})
}

// canonical gives a path under the root a trailing slash only if it is the root itself.
func (s *session) canonical(path string) string {
	switch trimmed := strings.TrimRight(path, "/"); {
	case trimmed == s.root:
		return s.root + "/"
	case strings.HasPrefix(trimmed, s.root+"/"):
		return trimmed
	}
	return path
}

func (s *session) spend(token string) bool {
	s.lock.Lock()
	defer s.lock.Unlock()
	if !isSecret(token, s.token) {
		return false
	}
	s.token = rand.Text()
	if s.onSignIn != nil {
		s.onSignIn(s.token)
	}
	return true
}

func isSecret(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// links moves a page's links under the root. It cannot match text from the cluster, whose quotes are escaped.
func (s *session) links() *strings.Replacer {
	var pairs []string
	for _, attribute := range []string{` href="`, ` src="`, ` action="`} {
		pairs = append(pairs, attribute+"/", attribute+s.root+"/")
	}
	return strings.NewReplacer(pairs...)
}

// Token returns what the next browser must give in the query parameter "token".
func (s *Server) Token() string {
	s.session.lock.Lock()
	defer s.session.lock.Unlock()
	return s.session.token
}
