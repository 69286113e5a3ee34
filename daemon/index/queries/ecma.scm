; What JavaScript and TypeScript share.

((call_expression
  function: [(identifier) @_test (member_expression object: (identifier) @_test)]
  arguments: (arguments . [(string . (string_fragment) @name) (template_string . (string_fragment) @name)]
    [(arrow_function) (function_expression)])) @test
  (#any-of? @_test "it" "test" "specify" "bench"))
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(variable_declarator
  name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)] @body) @function
(variable_declarator name: (identifier) @name value: (class) @body) @type
(variable_declarator name: (identifier) @name
  value: (object [(method_definition) (pair value: [(arrow_function) (function_expression)])])) @type
(method_definition ["get" "set"] name: (_) @name) @property
(method_definition name: (_) @name) @method
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)] @body) @method
(class_declaration name: (_) @name) @type
(export_statement "default" @name value: [(arrow_function) (function_expression)] @body) @function
(export_statement "default" @name
  value: [(class) (object [(method_definition) (pair value: [(arrow_function) (function_expression)])])] @body) @type
((assignment_expression
  left: (member_expression object: (_) @_exports property: (_) @name)
  right: [(arrow_function) (function_expression)] @body) @function @public
  (#any-of? @_exports "exports" "module.exports" "module"))
((assignment_expression left: (member_expression property: (_) @name)
  right: [(class) (object [(method_definition) (pair value: [(arrow_function) (function_expression)])])] @body) @type @public
  (#eq? @name "exports"))
(assignment_expression
  left: (member_expression
    object: [(identifier) @owner (member_expression object: (identifier) @owner)] property: (_) @name)
  right: [(arrow_function) (function_expression)] @body) @method
; An object has the members of what it spreads.
[(variable_declarator value: (object (spread_element) @supertype))
 (assignment_expression right: (object (spread_element) @supertype))
 (export_statement value: (object (spread_element) @supertype))]
((assignment_expression left: (_) @_exports right: (object (spread_element) @open)) (#eq? @_exports "module.exports"))
((arguments . (_) @open . (_)) (#any-of? @open "exports" "module.exports"))
(export_statement declaration: (_) @public)
(export_statement declaration: (lexical_declaration (variable_declarator) @public))
(class_body (method_definition name: (property_identifier)) @public)
(decorator) @decorator
(return_statement (_) @return)
(arrow_function body: (expression) @return)

(export_statement (lexical_declaration (variable_declarator name: (_) @variable value: (_) @value)) @public)
(variable_declarator name: (_) @variable value: (_)? @value)
(assignment_expression left: (identifier) @reassigned right: (_) @value)
(assignment_expression left: (member_expression object: (this) property: (_) @field) right: (_) @value)
(for_in_statement left: (_) @variable right: (_) @elements)
(catch_clause parameter: (_) @variable)
(arrow_function parameter: (_) @variable @parameter)
(export_statement "default" @variable value: (_) @value)
(export_statement "default" @variable declaration: (_ name: (_) @value))
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @variable)) !source)
((assignment_expression left: (member_expression object: (_) @_exports property: (_) @variable) right: (_) @value)
  (#any-of? @_exports "exports" "module.exports" "module"))
((assignment_expression left: (_) @_exports right: (object (pair key: (_) @variable value: (_) @value)))
  (#eq? @_exports "module.exports"))

(import_statement (import_clause (identifier) @alias @import_default) source: (string (_) @source))
(import_statement (import_clause (namespace_import (_) @alias) @import) source: (string (_) @source))
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @name alias: (_)? @alias) @import))
  source: (string (_) @source))
(import_statement . source: (string (_) @source)) @import
(export_statement
  (export_clause (export_specifier name: (_) @name alias: (_)? @alias) @import) source: (string (_) @source))
(export_statement (namespace_export (_) @alias) source: (string (_) @source)) @import
(export_statement "*" source: (string (_) @source)) @import_all
((call_expression function: (identifier) @_name arguments: (arguments . (string (_) @source))) @require @import
  (#eq? @_name "require"))
(call_expression function: (import) arguments: (arguments . (string (_) @source))) @require @import @deferred
[(import_statement) (export_statement source: (_))] @ignore
[(arrow_function) (function_expression) (generator_function) (class)] @lambda
[(statement_block) (for_statement) (for_in_statement)] @block
(arguments (spread_element) @spread)
(if_statement condition: (_) @_if (#match? @_if "typeof ")) @guarded

(call_expression function: (_) @callee arguments: [(arguments) @arguments (template_string)]) @call
(new_expression constructor: (_) @callee arguments: (_)? @arguments) @call
(member_expression object: (_) @object property: (_) @name) @member
(subscript_expression object: (_) @inner) @element
(ternary_expression consequence: (_) @inner alternative: (_) @inner) @same
(binary_expression left: (_) @inner operator: ["||" "??"] right: (_) @inner) @same
(assignment_expression right: (_) @inner) @same
[(array) (array_pattern)] @container
(object_pattern (_) @inner) @same
(pair_pattern key: (_) @name value: (_) @inner) @part
(shorthand_property_identifier_pattern) @name @part
(object_assignment_pattern left: (_) @inner) @same
(assignment_pattern left: (_) @inner) @same
(object) @literal
(member_expression object: [(string) (regex) (template_string)] @literal)
(this) @this
(super) @super
[(identifier) (shorthand_property_identifier)] @word
