package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/jrnsync/jrnsync/internal/endpoint"
	"github.com/jrnsync/jrnsync/internal/fault"
)

const (
	maxDepth  = 32
	maxNames  = 100_000
	maxGroup  = 10_000  // names at one indentation
	maxValues = 1 << 20 // with aliases written out

	quoteIt = "Put the value in single quotes."
)

type kind int

const (
	scalar kind = iota
	list
	mapping
)

// node is a YAML value with its place. A scalar is kept as the text that the
// user wrote, so that 007, no and 1e3 mean what their setting needs.
type node struct {
	kind     kind
	text     string
	children []*node
	null     bool // empty, null or ~
	typed    bool // YAML reads it as a number or a truth value
	variable bool // holds a variable's value, which no message may show

	signOns *endpoint.SignOns // one for the whole file

	file  string
	line  int
	key   string
	path  string
	depth int
}

func (n *node) child(key string) *node {
	for _, c := range n.children {
		if c.key == key {
			return c
		}
	}
	return nil
}

// below returns an empty value within n.
func (n *node) below(key string, line int) *node {
	path := strings.Trim(n.path+"."+key, ".")
	return &node{null: true, signOns: n.signOns, file: n.file, line: line, key: key, path: path, depth: n.depth + 1}
}

func (n *node) errorf(format string, args ...any) *fault.Error {
	place := fmt.Sprintf("%s:%d", n.file, n.line)
	if n.path != "" {
		place += ": " + n.path
	}
	return fault.Config("%s: %w", place, fmt.Errorf(format, args...))
}

// shown is how a message refers to the value.
func (n *node) shown() string {
	if n.variable {
		return "the variable's value"
	}
	return fmt.Sprintf("%q", n.text)
}

// pasted finds what a word processor or a web page puts in place of quotes and blanks.
var pasted = regexp.MustCompile(`^[“„‘\x{A0}]|\x{A0}$`)

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// builder turns the parser's tree into nodes, with aliases and variables resolved.
type builder struct {
	anchors map[string]ast.Node
	values  int
}

func (b *builder) fill(n *node, from ast.Node) error {
	if n.depth > maxDepth {
		return tooDeep(n)
	}
	if b.values++; b.values > maxValues {
		return n.errorf("aliases expand to more than %d values", maxValues).Fix("Use fewer aliases within aliases.")
	}
	n.null = false
	switch from := from.(type) {
	case *ast.MappingNode:
		return b.fillMapping(n, from.Values)
	case *ast.MappingValueNode:
		return b.fillMapping(n, []*ast.MappingValueNode{from})
	case *ast.SequenceNode:
		return b.fillList(n, from.Values)
	case *ast.AnchorNode:
		if _, empty := from.Value.(*ast.NullNode); empty {
			return n.errorf("YAML takes a leading & for an anchor").Fix(quoteIt)
		}
		defer func() { b.anchors[from.Name.GetToken().Value] = from.Value }()
		return b.fill(n, from.Value)
	case *ast.AliasNode:
		anchored, ok := b.anchors[from.Value.GetToken().Value]
		if !ok {
			return n.errorf("YAML takes a leading * for an alias").Fix(quoteIt)
		}
		return b.fill(n, anchored)
	case *ast.NullNode:
		n.null = true
		if t := from.GetToken(); t.Type != token.ImplicitNullType {
			n.text = t.Value
		}
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		n.text, n.typed = from.GetToken().Value, true
	case *ast.StringNode:
		if from.GetToken().Type == token.StringType && pasted.MatchString(from.Value) {
			return n.errorf("a curly quote or a no-break space stands at an end of the text, and YAML takes it for part of it").
				Fix("Type it again as a plain one. If it is meant, put the whole text in single quotes.")
		}
		return n.expand(from.Value)
	case *ast.LiteralNode:
		return n.expand(from.Value.Value)
	default:
		return n.errorf("YAML tags and complex keys are not supported").Fix(quoteIt)
	}
	return nil
}

func (b *builder) fillList(n *node, items []ast.Node) error {
	n.kind = list
	for _, item := range items {
		child := n.below("", lineOf(item))
		n.children = append(n.children, child)
		if err := b.fill(child, item); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) fillMapping(n *node, pairs []*ast.MappingValueNode) error {
	n.kind = mapping
	var merged []*node
	for _, pair := range pairs {
		key := n.below("", lineOf(pair.Key))
		if !pair.Key.IsMergeKey() {
			if err := b.fill(key, pair.Key); err != nil {
				return err
			}
		}
		value := n.below(key.text, key.line)
		if err := b.fill(value, pair.Value); err != nil {
			return err
		}
		switch {
		case !pair.Key.IsMergeKey():
			n.children = append(n.children, value)
		case value.kind == mapping:
			merged = append(merged, value.children...)
		default:
			return value.errorf("<< takes one alias of a group of settings").Fix("Write it as <<: *name.")
		}
	}
	for _, value := range merged {
		if n.child(value.key) == nil {
			n.children = append(n.children, value)
		}
	}
	return nil
}
