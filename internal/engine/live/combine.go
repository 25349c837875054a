package live

import (
	"cmp"
	"slices"

	"github.com/idpath/idpath/internal/model/finding"
)

type pathKey struct {
	finding.Ref
	cloud string
}

func keyOf(p finding.Path) pathKey {
	return pathKey{p.Who(), string(p.Cloud)}
}

// Combine adds to the report on what the files mean whatever is different as things run now.
func Combine(meant, now *finding.Report) *finding.Report {
	byKey := map[pathKey][]int{}
	for i, p := range meant.Paths {
		byKey[keyOf(p)] = append(byKey[keyOf(p)], i)
	}
	c := combiner{
		Report:    meant,
		warned:    linksWithFindings(meant),
		warnedNow: linksWithFindings(now),
		taken:     map[linkOf][]int{},
		overruled: map[linkOf]string{},
	}
	seen := map[int]bool{}
	for i, p := range now.Paths {
		twins := byKey[keyOf(p)]
		if same := slices.DeleteFunc(slices.Clone(twins), func(j int) bool { return meant.Paths[j].Identity != p.Identity }); len(same) > 0 {
			twins = same
		}
		if len(twins) == 0 && p.Workload != nil {
			for _, link := range finding.Links {
				c.taken[linkOf{i, link}] = []int{len(meant.Paths)}
			}
			seen[len(meant.Paths)] = true
			meant.Paths = append(meant.Paths, p)
		}
		for _, j := range twins {
			seen[j] = true
			c.compare(i, p, j)
		}
	}
	for i := range meant.Paths {
		if p := &meant.Paths[i]; !seen[i] && p.Workload != nil {
			p.Assumptions = append(p.Assumptions, "it is judged as the files have it, and was not found signing in on the cluster")
		}
	}
	for _, f := range now.Findings {
		c.add(f)
	}
	slices.SortStableFunc(meant.Findings, func(a, b finding.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	return meant
}

type linkOf struct {
	path int
	link finding.Link
}

type combiner struct {
	*finding.Report
	// warned and warnedNow hold the links of each report that have a finding which leaves them open.
	warned, warnedNow map[linkOf]bool
	// taken maps a link of the live report to the paths that took its verdict, and overruled to what the files said of it.
	taken     map[linkOf][]int
	overruled map[linkOf]string
}

func linksWithFindings(r *finding.Report) map[linkOf]bool {
	out := map[linkOf]bool{}
	for _, f := range r.Findings {
		for _, i := range f.Paths {
			out[linkOf{i, f.Link}] = true
		}
	}
	return out
}

// compare lets the live verdict stand where it is worse for a reason, or where the files leave the link open.
func (c *combiner) compare(i int, now finding.Path, j int) {
	p := &c.Paths[j]
	for n, live := range now.Links {
		own, at := p.Links[n], linkOf{i, live.Link}
		switch {
		case own.Status == finding.Broken:
			continue
		case live.Status == finding.Broken:
			// A fault that the files have too is reported there, once.
			if p.Status == finding.Broken && own.Status == finding.Unknown {
				continue
			}
		case live.Status == finding.Unknown && (live.Denied || c.warnedNow[at] && !c.warned[linkOf{j, live.Link}]):
		case live.Status == finding.OK && own.Status == finding.Unknown && !c.warned[linkOf{j, live.Link}] && p.Status != finding.Broken:
			p.Links[n] = live
			continue
		default:
			continue
		}
		p.Links[n] = live
		c.taken[at] = append(c.taken[at], j)
		if own.Status == finding.OK && slices.Contains(own.Sources, finding.FromFiles) {
			c.overruled[at] = own.Detail
		}
	}
	p.Status = finding.StatusOf(p.Links)
}

func (c *combiner) add(f finding.Finding) {
	var paths []int
	files := ""
	for _, i := range f.Paths {
		paths = append(paths, c.taken[linkOf{i, f.Link}]...)
		files = cmp.Or(files, c.overruled[linkOf{i, f.Link}])
	}
	slices.Sort(paths)
	f.Paths = slices.Compact(paths)
	if len(paths) == 0 {
		return
	}
	if files != "" {
		f.Message += "; by the files, " + files
	}
	c.Findings = append(c.Findings, f)
}
