package ui

import (
	"net/url"
	"slices"
	"strconv"
)

const (
	pageSize = 50
	// nearPages is how many pages on either side of the current one have a link. The first and the last always do.
	nearPages = 2
)

type pager struct {
	First, Last, Total int
	Previous, Next     string
	Current, Count     int
	// Pages has an entry with no text for each gap.
	Pages []link
	// Path and Query are for the form that goes to any page. Path is empty if every page has a link.
	Path  string
	Query url.Values
}

// paged returns the page that the address asks for, or the nearest one.
func paged[T any](items []T, at *url.URL) ([]T, pager) {
	query := at.Query()
	asked, _ := strconv.Atoi(query.Get(byPage))
	last := max(1, (len(items)+pageSize-1)/pageSize)
	current := min(max(asked, 1), last)
	turnTo := func(n int) string {
		if n < 1 || n > last {
			return ""
		}
		query.Set(byPage, strconv.Itoa(n))
		return withQuery(at.Path, query)
	}
	from, to := (current-1)*pageSize, min(current*pageSize, len(items))
	p := pager{First: from + 1, Last: to, Total: len(items), Previous: turnTo(current - 1), Next: turnTo(current + 1), Current: current, Count: last}
	for n := 1; n <= last; n++ {
		switch {
		case n == current:
			p.Pages = append(p.Pages, plain(strconv.Itoa(n)))
		case n == 1 || n == last || max(n-current, current-n) <= nearPages:
			p.Pages = append(p.Pages, link{strconv.Itoa(n), turnTo(n)})
		default:
			p.Pages, p.Path = append(p.Pages, link{}), at.Path
		}
	}
	query.Del(byPage)
	p.Pages, p.Query = slices.Compact(p.Pages), query
	return items[from:to], p
}
