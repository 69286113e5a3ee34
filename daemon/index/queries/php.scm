(namespace_definition name: (_) @package !body)
(namespace_definition name: (_) @name @ignore body: (_) @body) @namespace
[(function_definition name: (_) @name) (method_declaration name: (_) @name)] @function
(method_declaration !body) @abstract
[(class_declaration name: (_) @name) (trait_declaration name: (_) @name) (enum_declaration name: (_) @name)] @type
(interface_declaration name: (_) @name) @interface
(anonymous_class) @extension
[(base_clause (_) @supertype) (class_interface_clause (_) @supertype)]
(use_declaration [(name) (qualified_name)] @supertype)
(_ return_type: (_) @returns)
(return_statement (_) @return)
((method_declaration (visibility_modifier) @_access) @private (#eq? @_access "private"))
((method_declaration name: (_) @_name) @open (#any-of? @_name "__call" "__callStatic" "__get"))
(attribute_list) @decorator
((attribute_list) @test_decorator (#match? @test_decorator "\\bTest\\b"))

(simple_parameter type: (_)? @annotation name: (_) @variable) @parameter
(property_promotion_parameter type: (_)? @annotation name: (variable_name (name) @field) @variable) @parameter
[(simple_parameter default_value: (_)) (property_promotion_parameter default_value: (_))] @optional_parameter
(variadic_parameter name: (_) @variable) @rest_parameter
(assignment_expression left: (variable_name) @variable right: (_) @value)
((assignment_expression left: (member_access_expression object: (_) @_this name: (name) @field) right: (_) @value)
  (#eq? @_this "$this"))
(property_declaration type: (_)? @annotation (property_element name: (variable_name (name) @variable)))
(const_element . (name) @variable (_) @value)
(enum_case name: (_) @receiver)
(foreach_statement . (_) @elements . [(variable_name) @variable (pair (variable_name) @variable .)])
(catch_clause type: (_) @annotation name: (_) @variable)

(namespace_use_declaration (namespace_name) @name body: (_)) @prefix
(namespace_use_clause . (_) @name alias: (_)? @alias) @import
(namespace_use_declaration) @ignore
(argument name: (_) @ignore)
(variable_name (name) @ignore)
[(anonymous_function) (arrow_function)] @lambda
(arguments [(argument (variadic_unpacking)) (variadic_placeholder)] @spread)
(if_statement condition: (_) @_if (#match? @_if "_exists")) @guarded

(function_call_expression function: (_) @callee arguments: (_) @arguments) @call
[(member_call_expression object: (_) @object name: (_) @name arguments: (_) @arguments)
 (nullsafe_member_call_expression object: (_) @object name: (_) @name arguments: (_) @arguments)
 (scoped_call_expression scope: (_) @object name: (_) @name arguments: (_) @arguments)] @call
(object_creation_expression . [(name) (qualified_name)] @callee (arguments)? @arguments) @call
[(member_access_expression object: (_) @object name: (_) @name)
 (nullsafe_member_access_expression object: (_) @object name: (_) @name)
 (class_constant_access_expression . (_) @object (name) @name .)] @member
(qualified_name) @path
(subscript_expression . (_) @inner) @element
(union_type (_) @inner) @same
((relative_scope) @super (#eq? @super "parent"))
(relative_scope) @this
([(name) (variable_name)] @this (#any-of? @this "$this" "self" "static"))
[(name) (variable_name)] @word
