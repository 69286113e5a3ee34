((function_definition declarator: (function_declarator
  declarator: (identifier) @_macro parameters: (parameter_list (parameter_declaration) @name .))) @test
  (#match? @_macro "^(TYPED_)?TEST(_[FP])?$"))
((function_definition !type declarator: (function_declarator
  declarator: [(identifier) (qualified_identifier)] @name) @body) @constructor
  (#not-match? @name "~|operator"))
(field_declaration type: (_) @returns declarator: [
  (function_declarator declarator: (_) @name) @body
  (_ (function_declarator declarator: (_) @name) @body)] default_value: (number_literal)) @function
(class_specifier name: (_) @name body: (_)) @type
(namespace_definition name: (_)? @name) @namespace
(base_class_clause [(type_identifier) (template_type) (qualified_identifier)] @supertype)

(optional_parameter_declaration type: (_) @annotation declarator: (_)? @variable) @optional_parameter
[(variadic_parameter_declaration) @rest_parameter (parameter_list "..." @rest_parameter)]
(for_range_loop type: (_) @annotation declarator: (_) @variable right: (_) @elements)
(alias_declaration name: (_) @variable type: (_) @value)
(type_parameter_declaration (type_identifier) @variable)

(using_declaration "namespace" (_) @name @relative) @import_all
(using_declaration "using" . (qualified_identifier) @name @relative) @import
(namespace_alias_definition name: (_) @alias (_) @name @relative) @import
[(using_declaration) (namespace_alias_definition) (destructor_name)] @ignore
(function_declarator declarator: (qualified_identifier) @ignore)
(lambda_expression) @lambda
(for_range_loop) @block
(argument_list (parameter_pack_expansion) @spread)

(new_expression type: (_) @callee arguments: (_)? @arguments) @call
(declaration type: (_) @callee declarator: (init_declarator value: (argument_list) @arguments)) @call
(field_expression argument: (_) @object field: (template_method name: (_) @name)) @member
(qualified_identifier name: (_ arguments: (template_argument_list (_) @argument))) @path
(qualified_identifier) @path
[(template_type name: (_) @inner arguments: (_ (_) @argument))
 (template_function name: (_) @inner arguments: (_ (_) @argument))] @index
(this) @this
