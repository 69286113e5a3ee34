; What C and C++ share. A prototype defines nothing: it neither hides a removal nor counts as a use.

(function_definition declarator: [
  (function_declarator declarator: (_) @name) @body
  (_ (function_declarator declarator: (_) @name) @body)
  (_ (_ (function_declarator declarator: (_) @name) @body))]) @function
(function_definition type: (_) @returns)
(preproc_function_def name: (_) @name @rest_parameter) @function
[(struct_specifier name: (_) @name body: (_)) (union_specifier name: (_) @name body: (_))] @type
(type_definition type: (struct_specifier !name body: (_)) declarator: (type_identifier) @name) @type
((function_definition (storage_class_specifier) @_storage) @private (#eq? @_storage "static"))

((parameter_declaration type: (_) @annotation declarator: (_)? @variable) @parameter (#not-eq? @parameter "void"))
(parameter_list (_) @rest_parameter (#eq? @rest_parameter "..."))
(preproc_params (identifier) @variable)
(preproc_def name: (_) @variable value: (_)? @value)
(declaration type: (_) @annotation declarator: [(identifier) (pointer_declarator) (array_declarator)] @variable)
(declaration type: (_) @annotation declarator: (init_declarator declarator: (_) @variable value: (_) @value))
(field_declaration type: (_) @annotation declarator: (_) @variable)
(type_definition type: (_) @value declarator: (_) @variable)
(enumerator name: (_) @variable)

(preproc_include path: (string_literal (_) @source)) @import
(preproc_include path: (system_lib_string) @source) @import
(function_declarator declarator: (identifier) @ignore)
(preproc_arg) @tokens
[(function_declarator) (abstract_function_declarator)] @lambda
[(compound_statement) (for_statement)] @block
((preproc_if condition: (_) @_if) @guarded (#match? @_if "^0$|HAVE_"))
((preproc_ifdef name: (_) @_if) @guarded (#match? @_if "HAVE_"))

(call_expression function: (_) @callee arguments: (_) @arguments) @call
(field_expression argument: (_) @object field: (field_identifier) @name) @member
(subscript_expression argument: (_) @inner) @same
[(array_declarator declarator: (_) @inner) (pointer_declarator declarator: (_) @inner)] @same
(function_declarator declarator: (parenthesized_declarator) @inner) @same
(cast_expression type: (_) @inner) @instance
(type_descriptor type: (_) @inner) @same
[(identifier) (type_identifier)] @word
