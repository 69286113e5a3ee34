(package_header (qualified_identifier) @package)
(function_declaration [(user_type) (nullable_type)] @owner name: (_) @name) @function
(function_declaration name: (_) @name) @function
(function_declaration (function_value_parameters) . [(user_type) (nullable_type)] @returns)
(secondary_constructor "constructor" @name) @constructor
(class_declaration "interface" name: (_) @name) @interface
[(class_declaration name: (_) @name) (object_declaration name: (_) @name)] @type
(object_literal) @extension
(delegation_specifier [(user_type) @supertype (_ . (user_type) @supertype)])
((class_declaration (modifiers) @_modifiers) @open (#match? @_modifiers "\\b(data|enum)\\b"))
((_ (modifiers (visibility_modifier) @_access)) @private (#eq? @_access "private"))
(annotation) @decorator
((annotation) @test_decorator (#match? @test_decorator "^@\\w*Test\\b"))
(function_body "=" . (_) @return)

(function_value_parameters (parameter . (identifier) @variable . (_) @annotation) @parameter)
(function_value_parameters (parameter) @optional_parameter . "=")
(function_value_parameters (parameter_modifiers) . (parameter) @rest_parameter)
(class_parameter (identifier) @variable . [(user_type) (nullable_type) (function_type)] @annotation) @optional_parameter
(property_declaration (variable_declaration . (identifier) @variable (_)? @annotation))
(property_declaration (variable_declaration . (identifier) @variable (_)? @annotation) "=" . (_) @value)
(multi_variable_declaration (variable_declaration . (identifier) @variable))
(for_statement (variable_declaration . (identifier) @variable) . (_) @elements)
(lambda_parameters (variable_declaration . (identifier) @variable (_)? @annotation) @parameter)
(catch_block (identifier) @variable (user_type) @annotation)
(type_alias type: (_) @variable (user_type) @value)
(enum_entry (identifier) @receiver)
(type_parameter (identifier) @variable (user_type)? @value)

(import (qualified_identifier) @name (identifier)? @alias) @import
(import (qualified_identifier) @name "*") @import_all
(import) @ignore
(value_argument . (identifier) @ignore . "=")
[(lambda_literal) (anonymous_function) (function_type)] @lambda
[(block) (for_statement)] @block

; Arguments are not counted, since a trailing lambda is one more.
(call_expression . (call_expression) @inner . (annotated_lambda)) @same
(call_expression . (_) @callee) @call
(constructor_invocation (user_type) @callee) @call
(infix_expression . (_) @object . (identifier) @name . (_)) @call
(navigation_expression . (_) @object (identifier) @name .) @member
(user_type (type_arguments (_) @argument)) @path
(user_type) @path
(index_expression . (_) @inner) @element
(as_expression right: (_) @inner) @instance
(string_literal) @literal
(this_expression) @this
(super_expression) @super
(identifier) @word
