(file_scoped_namespace_declaration name: (_) @package)
(namespace_declaration name: (_) @name @ignore) @namespace
((method_declaration
  name: (_) @name parameters: (parameter_list . (parameter (modifier) @_this type: (_) @owner))) @function
  (#eq? @_this "this"))
[(method_declaration name: (_) @name) (local_function_statement name: (_) @name)] @function
(method_declaration !body) @abstract
(constructor_declaration name: (_) @name) @constructor
(property_declaration name: (_) @name) @property
[(method_declaration returns: (_) @returns) (property_declaration type: (_) @returns)]
[(class_declaration name: (_) @name) (struct_declaration name: (_) @name)] @type
[(record_declaration name: (_) @name) (enum_declaration name: (_) @name) (delegate_declaration name: (_) @name)] @type
(interface_declaration name: (_) @name) @interface
(base_list [(identifier) (generic_name) (qualified_name)] @supertype)
(primary_constructor_base_type type: (_) @supertype)
((_ (modifier) @_access) @public (#any-of? @_access "public" "protected"))
(attribute_list) @decorator
((attribute_list) @test_decorator (#match? @test_decorator "\\b(Fact|Theory|Test|TestCase|TestMethod)\\b"))

(parameter type: (_)? @annotation name: (_) @variable) @parameter
(parameter ["=" (modifier)]) @optional_parameter
(parameter_list name: (_) @variable @rest_parameter)
(implicit_parameter) @variable @parameter
(variable_declaration type: (_) @annotation (variable_declarator name: (_) @variable (_)? @value))
(foreach_statement type: (_) @annotation left: (_) @variable right: (_) @elements)
[(declaration_pattern type: (_) @annotation name: (_) @variable)
 (declaration_expression type: (_) @annotation name: (_) @variable)
 (catch_declaration type: (_) @annotation name: (_) @variable)]
(enum_member_declaration name: (_) @receiver)
(type_parameter name: (_) @variable)
(type_parameter_constraints_clause . (identifier) @reassigned (type_parameter_constraint type: (_) @value))

(using_directive name: (_) @alias (_) @name) @import
(using_directive !name (_) @name) @import_all
(using_directive) @ignore
(argument name: (_) @ignore)
(initializer_expression (assignment_expression left: (identifier) @ignore))
[(lambda_expression) (anonymous_method_expression) (indexer_declaration) (operator_declaration)] @lambda
[(block) (for_statement) (foreach_statement)] @block

(conditional_access_expression
  condition: (_) @object
  (invocation_expression function: (member_binding_expression name: [(identifier) @name (generic_name . (_) @name)]))) @call
(conditional_access_expression condition: (_) @object (member_binding_expression name: (_) @name)) @member
(invocation_expression function: (_) @callee arguments: (_) @arguments) @call
(object_creation_expression type: (_) @callee arguments: (_)? @arguments) @call
(constructor_initializer ["base" "this"] @callee (argument_list) @arguments) @call
(member_access_expression expression: _ @object name: [(identifier) @name (generic_name . (_) @name)]) @member
(member_binding_expression name: [(identifier) @name (generic_name . (_) @name)]) @part
(qualified_name) @path
(generic_name . (_) @inner (type_argument_list (_) @argument)) @index
(array_type type: (_) @inner) @container
(element_access_expression expression: (_) @inner) @element
[(cast_expression type: (_) @inner) (as_expression right: (_) @inner)] @instance
[(string_literal) (predefined_type)] @literal
"this" @this
"base" @super
(identifier) @word
