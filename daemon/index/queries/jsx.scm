([(jsx_opening_element name: (_) @callee) (jsx_self_closing_element name: (_) @callee)] @call
  (#match? @callee "^[A-Z]|\\."))
([(jsx_opening_element name: (identifier) @ignore) (jsx_self_closing_element name: (identifier) @ignore)]
  (#match? @ignore "^[a-z]"))
(jsx_closing_element) @ignore
