(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(method_elem name: (_) @name) @method @abstract
(type_spec name: (_) @name type: (interface_type) @body) @interface
(type_spec name: (_) @name type: (struct_type) @body) @type
(type_spec name: (_) @name) @type
(type_spec type: (interface_type (type_elem . (_) @supertype .)))
(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @supertype))))
(type_spec type: [(slice_type) (map_type) (function_type)] @returns)
(_ result: (_) @returns)
([(function_declaration name: (_) @_name) (method_declaration name: (_) @_name) (type_spec name: (_) @_name)] @private
  (#not-match? @_name "^\\p{Lu}"))

(method_declaration receiver: (parameter_list (parameter_declaration name: (_) @receiver)))
(_ parameters: (parameter_list (parameter_declaration name: (_) @parameter type: (_) @annotation)))
(_ parameters: (parameter_list (parameter_declaration !name) @parameter))
(parameter_declaration name: (_) @variable type: (_) @annotation)
(variadic_parameter_declaration name: (_)? @variable) @rest_parameter
(field_declaration name: (_) @variable type: (_) @annotation)
(field_declaration !name type: [(type_identifier) @field (qualified_type name: (_) @field)] @annotation)
(var_spec name: (_) @variable type: (_)? @annotation value: (_)? @value)
(const_spec name: (_) @variable type: (_)? @annotation value: (_)? @value)
(short_var_declaration left: (expression_list (_) @variable) right: (_) @value)
(range_clause left: (expression_list (_) @variable) right: (_) @elements)
(type_switch_statement alias: (_) @variable)
(type_alias name: (_) @variable type: (_) @value)
(type_parameter_declaration name: (_) @variable type: (_) @value)

(import_spec name: (dot) path: (_ (_) @source)) @import_all
(import_spec name: (package_identifier) @alias path: (_ (_) @source)) @import
(import_spec name: (blank_identifier) path: (_ (_) @source)) @import
(import_spec !name path: (_ (_) @source)) @import_package
[(import_declaration) (package_clause)] @ignore
(keyed_element key: (literal_element (identifier) @ignore))
[(func_literal) (function_type) (struct_type) (interface_type)] @lambda
[(block) (if_statement) (for_statement) (type_switch_statement) (expression_case) (type_case)] @block
(argument_list (variadic_argument) @spread)
; It may give several results.
(argument_list . (call_expression) @spread .)

((call_expression function: (identifier) @_name arguments: (argument_list . (_) @inner)) @instance
  (#any-of? @_name "new" "make"))
(call_expression function: (_) @callee arguments: (_) @arguments) @call
(type_conversion_expression type: (generic_type) @callee) @call
(selector_expression operand: (_) @object field: (_) @name) @member
(qualified_type package: (_) @object name: (_) @name) @member
(generic_type type: (_) @inner) @same
(index_expression operand: (_) @inner) @index
(slice_expression operand: (_) @inner) @same
; Each name on the left of `:=` is taken for any of the results.
[(expression_list (_) @inner) (parameter_list (parameter_declaration type: (_) @inner))] @same
[(slice_type element: (_) @inner) (array_type element: (_) @inner) (map_type value: (_) @inner)] @container
[(channel_type value: (_) @inner) (function_type result: (_) @inner)] @container
[(composite_literal type: (_) @inner) (type_assertion_expression type: (_) @inner)] @instance
[(identifier) (type_identifier) (package_identifier)] @word
