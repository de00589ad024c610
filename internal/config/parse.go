package config

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/jrnsync/jrnsync/internal/endpoint"
)

func parse(file, text string) (*node, error) {
	root := &node{null: true, signOns: new(endpoint.SignOns), file: file, line: 1}
	tokens := lexer.Tokenize(text)
	if err := cmp.Or(checkNesting(root, tokens), checkNames(root, tokens)); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, syntaxError(root, text, err)
	}
	b := builder{anchors: map[string]ast.Node{}}
	for _, doc := range parsed.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if !root.null {
			return nil, root.below("", lineOf(doc.Body)).errorf("a second document begins").Fix("Remove the --- line, or keep one file for each journal.")
		}
		if err := b.fill(root, doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

// checkNesting spares the parser, whose work grows with the square of the depth.
func checkNesting(root *node, tokens token.Tokens) error {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return tooDeep(root.below("", t.Position.Line))
		}
	}
	return nil
}

// checkNames spares the parser too, whose work grows with the square of a group's size.
func checkNames(root *node, tokens token.Tokens) error {
	type group struct{ column, names int }
	var open []group
	total := 0
	for _, t := range tokens {
		if t.NextType() != token.MappingValueType {
			continue
		}
		for len(open) > 0 && open[len(open)-1].column > t.Position.Column {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || open[len(open)-1].column < t.Position.Column {
			open = append(open, group{column: t.Position.Column})
		}
		last := &open[len(open)-1]
		if last.names, total = last.names+1, total+1; last.names > maxGroup || total > maxNames {
			return root.below("", t.Position.Line).errorf("there are more than %d names in one group, or %d in all", maxGroup, maxNames).
				Fix("Name many tables at once with a pattern, such as LIBRARY/*.")
		}
	}
	return nil
}

func tooDeep(n *node) error {
	return n.errorf("values are nested more than %d deep", maxDepth).Fix("Check the brackets and the indentation.")
}

var quotedInMessage = regexp.MustCompile(` ?("[^"]*"|'[^']{2,}')`)

// syntaxError leaves out the parser's excerpts of the file, which could hold a password.
func syntaxError(root *node, text string, err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return root.errorf("this is not YAML").Fix("Compare it with the one that `jrnsync demo` writes.")
	}
	number, message := syntax.GetToken().Position.Line, syntax.GetMessage()
	at := root.below("", number)
	if strings.Contains(message, "already defined") {
		return at.errorf("%s", message).Fix("Merge the two, or remove one.")
	}
	remedy := "Check the indentation and brackets here and on the line before. Quote a value that holds : # { } [ ] or a comma."
	if lines := strings.Split(text, "\n"); number >= 1 && number <= len(lines) {
		switch line := lines[number-1]; {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			remedy = "Indent with spaces, not tabs."
		case strings.Contains(line, "\u00A0"):
			remedy = "The line holds a no-break space. Type its blanks again."
		case strings.Contains(line, "${"):
			remedy = `Inside { } or [ ], quote a variable: "${NAME}".`
		case strings.HasPrefix(strings.TrimSpace(line), "*"):
			remedy = "Put a name that begins with * in single quotes."
		case strings.Contains(line, `\`):
			remedy = "Put a value with backslashes in single quotes."
		}
	}
	return at.errorf("this is not valid YAML: %s", quotedInMessage.ReplaceAllString(message, "")).Fix("%s", remedy)
}
