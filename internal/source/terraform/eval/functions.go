package eval

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cty-funcs/cidr"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/hashicorp/go-cty-funcs/encoding"
	"github.com/hashicorp/go-cty-funcs/filesystem"
	"github.com/hashicorp/go-cty-funcs/uuid"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// functions holds Terraform's pure functions, for arguments with no symbols.
// Those that read files are in filefuncs.go; any other gives a symbol.
var functions = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "log": stdlib.LogFunc,
	"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "pow": stdlib.PowFunc, "signum": stdlib.SignumFunc,

	"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "indent": stdlib.IndentFunc,
	"join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc,
	"split": stdlib.SplitFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc,
	"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
	"replace":    dynamic(3, replace),
	"startswith": textTest(strings.HasPrefix), "endswith": textTest(strings.HasSuffix), "strcontains": textTest(strings.Contains),

	"chunklist": stdlib.ChunklistFunc, "coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc,
	"concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc,
	"flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "lookup": stdlib.LookupFunc, "merge": stdlib.MergeFunc,
	"range": stdlib.RangeFunc, "reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc,
	"setsubtract": stdlib.SetSubtractFunc, "setunion": stdlib.SetUnionFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc,
	"values": stdlib.ValuesFunc, "zipmap": stdlib.ZipmapFunc,
	"length":  stdlib.StrlenFunc, // of a collection, it is answered by its guard
	"alltrue": dynamic(1, logic(false)), "anytrue": dynamic(1, logic(true)), "coalesce": dynamic(-1, coalesce),
	"index": dynamic(2, indexOf), "matchkeys": dynamic(3, matchKeys), "one": dynamic(1, one), "sum": dynamic(1, sum),
	"transpose": dynamic(1, transpose), "setproduct": stdlib.SetProductFunc,

	"base64decode": encoding.Base64DecodeFunc, "base64encode": encoding.Base64EncodeFunc, "urlencode": encoding.URLEncodeFunc,
	"urldecode": textFunc(url.QueryUnescape), "csvdecode": stdlib.CSVDecodeFunc,
	"jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc,
	"yamldecode": ctyyaml.YAMLDecodeFunc, "yamlencode": ctyyaml.YAMLEncodeFunc,

	"basename": filesystem.BasenameFunc, "dirname": filesystem.DirnameFunc,
	"formatdate": stdlib.FormatDateFunc, "timeadd": stdlib.TimeAddFunc, "timecmp": dynamic(2, compareTimes),

	"md5": crypto.Md5Func, "sha1": crypto.Sha1Func, "sha256": crypto.Sha256Func, "sha512": crypto.Sha512Func, "uuidv5": uuid.V5Func,
	"base64sha256": textFunc(func(s string) (string, error) {
		sum := sha256.Sum256([]byte(s))
		return base64.StdEncoding.EncodeToString(sum[:]), nil
	}),
	"base64sha512": textFunc(func(s string) (string, error) {
		sum := sha512.Sum512([]byte(s))
		return base64.StdEncoding.EncodeToString(sum[:]), nil
	}),

	"cidrhost": cidr.HostFunc, "cidrnetmask": cidr.NetmaskFunc, "cidrsubnet": cidr.SubnetFunc, "cidrsubnets": cidr.SubnetsFunc,

	"tobool": stdlib.MakeToFunc(cty.Bool), "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
	"tolist": stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)), "toset": stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
	"tomap": stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
}

var errArguments = errors.New("the arguments do not fit")

// dynamic makes a function of count arguments of any type; -1 is any number.
func dynamic(count int, impl func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (v cty.Value, err error) {
			if count >= 0 && len(args) != count {
				return null, errArguments
			}
			// cty's accessors panic on a wrong type, and its own report of that is a stack trace.
			defer func() {
				if recover() != nil {
					v, err = null, errArguments
				}
			}()
			return impl(args)
		},
	})
}

func text(v cty.Value) string {
	s, ok := primitive(v)
	if !ok {
		panic(errArguments)
	}
	return s
}

func textFunc(f func(string) (string, error)) function.Function {
	return dynamic(1, func(args []cty.Value) (cty.Value, error) {
		s, err := f(text(args[0]))
		return cty.StringVal(s), err
	})
}

func textTest(f func(a, b string) bool) function.Function {
	return dynamic(2, func(args []cty.Value) (cty.Value, error) { return cty.BoolVal(f(text(args[0]), text(args[1]))), nil })
}

// replace takes a search string between slashes for a regular expression.
func replace(args []cty.Value) (cty.Value, error) {
	s := cty.StringVal(text(args[0]))
	search := text(args[1])
	with := cty.StringVal(text(args[2]))
	if isPattern(search) {
		return stdlib.RegexReplace(s, cty.StringVal(search[1:len(search)-1]), with)
	}
	return stdlib.Replace(s, cty.StringVal(search), with)
}

func isPattern(search string) bool {
	return len(search) > 1 && search[0] == '/' && search[len(search)-1] == '/'
}

func logic(decides bool) func([]cty.Value) (cty.Value, error) {
	return func(args []cty.Value) (cty.Value, error) {
		for _, item := range args[0].Elements() {
			b, err := convert.Convert(item, cty.Bool)
			if err != nil {
				return null, err
			}
			if b.RawEquals(cty.True) == decides {
				return cty.BoolVal(decides), nil
			}
		}
		return cty.BoolVal(!decides), nil
	}
}

// coalesce skips empty strings as well as nulls.
func coalesce(args []cty.Value) (cty.Value, error) {
	anyText := slices.ContainsFunc(args, isString)
	for _, v := range args {
		if s, ok := primitive(v); ok && anyText {
			v = cty.StringVal(s)
		}
		if !v.IsNull() && !v.RawEquals(cty.StringVal("")) {
			return v, nil
		}
	}
	return null, errors.New("every argument is null or empty")
}

func position(list, v cty.Value) int {
	return slices.IndexFunc(list.AsValueSlice(), func(item cty.Value) bool { return item.Equals(v).True() })
}

func indexOf(args []cty.Value) (cty.Value, error) {
	if i := position(args[0], args[1]); i >= 0 {
		return cty.NumberIntVal(int64(i)), nil
	}
	return null, errors.New("the item is not in the list")
}

func matchKeys(args []cty.Value) (cty.Value, error) {
	var out []cty.Value
	values := args[0].AsValueSlice()
	for i, key := range args[1].AsValueSlice() {
		if position(args[2], key) >= 0 {
			out = append(out, values[i])
		}
	}
	return cty.TupleVal(out), nil
}

func one(args []cty.Value) (cty.Value, error) {
	switch items := args[0].AsValueSlice(); len(items) {
	case 0:
		return null, nil
	case 1:
		return items[0], nil
	}
	return null, errors.New("there is more than one element")
}

func sum(args []cty.Value) (cty.Value, error) {
	total := cty.Zero
	for _, item := range args[0].Elements() {
		n, err := convert.Convert(item, cty.Number)
		if err != nil {
			return null, err
		}
		total = total.Add(n)
	}
	if args[0].LengthInt() == 0 {
		return null, errors.New("the list is empty")
	}
	return total, nil
}

func transpose(args []cty.Value) (cty.Value, error) {
	keys := map[string][]cty.Value{}
	for key, list := range args[0].Elements() {
		for _, item := range list.Elements() {
			keys[text(item)] = append(keys[text(item)], key)
		}
	}
	attrs := map[string]cty.Value{}
	for name, items := range keys {
		attrs[name] = cty.ListVal(items)
	}
	return cty.ObjectVal(attrs), nil
}

func compareTimes(args []cty.Value) (cty.Value, error) {
	a, errA := time.Parse(time.RFC3339, text(args[0]))
	b, errB := time.Parse(time.RFC3339, text(args[1]))
	return cty.NumberIntVal(int64(a.Compare(b))), errors.Join(errA, errB)
}
