(package_declaration [(identifier) (scoped_identifier)] @package)
(method_declaration name: (_) @name) @function
(method_declaration !body) @abstract
(method_declaration type: (_) @returns)
[(constructor_declaration name: (_) @name) (compact_constructor_declaration name: (_) @name)] @constructor
[(class_declaration name: (_) @name) (enum_declaration name: (_) @name) (record_declaration name: (_) @name)] @type
[(interface_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)] @interface
(object_creation_expression (class_body) @extension)
(object_creation_expression type: (_) @supertype (class_body) @body)
(superclass (_) @supertype)
[(super_interfaces (type_list (_) @supertype)) (extends_interfaces (type_list (_) @supertype))]
(enum_declaration name: (_) @open)
; Lombok writes members.
([(annotation name: (_) @open) (marker_annotation name: (_) @open)]
  (#match? @open "^(lombok\\.)?(Data|Value|Getter|Setter|With|Delegate|(Super)?Builder|\\w+ArgsConstructor)$"))
(_ (modifiers "private")) @private
[(annotation) (marker_annotation)] @decorator
([(annotation name: (_) @_name) (marker_annotation name: (_) @_name)] @test_decorator (#match? @_name "Test$"))

(formal_parameter type: (_) @annotation name: (_) @variable) @parameter
(spread_parameter (variable_declarator name: (_) @variable)) @rest_parameter
(_ type: (_) @annotation declarator: (variable_declarator name: (_) @variable value: (_)? @value))
(enhanced_for_statement type: (_) @annotation name: (_) @variable value: (_) @elements)
(resource type: (_) @annotation name: (_) @variable value: (_) @value)
(catch_formal_parameter (catch_type) @annotation name: (_) @variable)
(instanceof_expression right: (_) @annotation name: (_) @variable)
(lambda_expression parameters: [(identifier) @variable @parameter (inferred_parameters (_) @variable @parameter)])
(enum_constant name: (_) @receiver)
(type_parameter (type_identifier) @variable (type_bound)? @value)

(import_declaration [(identifier) (scoped_identifier)] @name . ";") @import
(import_declaration [(identifier) (scoped_identifier)] @name (asterisk)) @import_all
(import_declaration) @ignore
(element_value_pair key: (_) @ignore)
(lambda_expression) @lambda
[(block) (for_statement) (enhanced_for_statement) (catch_clause)] @block

(method_invocation object: (_)? @object name: (_) @name arguments: (_) @arguments) @call
(object_creation_expression type: (_) @callee arguments: (_) @arguments) @call
(explicit_constructor_invocation constructor: (_) @callee arguments: (_) @arguments) @call
(method_reference . (_) @callee "new") @call
(method_reference . (_) @object "::" (identifier) @name) @call
(field_access object: (_) @object field: (_) @name) @member
(scoped_type_identifier) @path
(generic_type . (_) @inner (type_arguments (_)? @argument)) @index
(array_type element: (_) @inner) @container
(array_access array: (_) @inner) @element
(cast_expression type: (_) @inner) @instance
(ternary_expression consequence: (_) @inner alternative: (_) @inner) @same
(string_literal) @literal
(this) @this
(super) @super
[(identifier) (type_identifier)] @word
