(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)] @body) @method @public
(abstract_class_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name value: [(object_type) (intersection_type)] @body) @interface
(type_alias_declaration value: (intersection_type [(type_identifier) (generic_type)] @supertype))
(internal_module name: (identifier) @name body: (_) @body) @module
(interface_body (method_signature name: (_) @name) @method @abstract)
(object_type (method_signature name: (_) @name) @method)
(abstract_method_signature name: (_) @name) @method @public @abstract
(ambient_declaration (function_signature name: (_) @name) @function)
(extends_clause value: (_) @supertype)
(implements_clause (_) @supertype)
(extends_type_clause type: (_) @supertype)
(_ return_type: (type_annotation) @returns)
((method_definition (accessibility_modifier) @_access) @private (#eq? @_access "private"))

(required_parameter pattern: (this) @receiver) @parameter
(required_parameter pattern: (_) @variable type: (_)? @annotation) @parameter
(required_parameter value: (_)) @optional_parameter
(required_parameter pattern: (rest_pattern)) @rest_parameter
(optional_parameter pattern: (_) @variable type: (_)? @annotation) @optional_parameter
(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @field type: (_)? @annotation)
(optional_parameter [(accessibility_modifier) "readonly"] pattern: (_) @field type: (_)? @annotation)
(variable_declarator name: (_) @variable type: (_) @annotation value: (_)? @value)
(public_field_definition name: (_) @variable type: (_)? @annotation value: (_)? @value)
(property_signature name: (_) @variable type: (_)? @annotation)
(type_alias_declaration name: (_) @variable value: (_) @value)
(type_parameter name: (_) @variable constraint: (_)? @value)
(enum_body [name: (_) @variable (enum_assignment name: (_) @variable)])
(import_require_clause (identifier) @alias source: (string (_) @source)) @import
[(import_statement "type") (import_specifier "type") (export_statement "type")] @deferred
; Signatures without a body, whose parameters are not those of the definition around them.
[(function_type) (constructor_type) (function_signature) (call_signature) (construct_signature) (object_type)] @lambda
(class_body (method_signature) @lambda)
(function_signature name: (_) @ignore)

(generic_type name: (_) @inner type_arguments: (type_arguments (_) @argument)) @index
(nested_type_identifier module: (_) @object name: (_) @name) @member
(nested_identifier) @path
(array_type (_) @inner) @container
(tuple_type) @container
(function_type return_type: (_) @inner) @container
(function_type parameters: (formal_parameters (_ type: (_) @inner))) @container
[(union_type (_) @inner) (intersection_type (_) @inner)] @same
(as_expression . (_) . (_) @inner) @instance
(satisfies_expression . (_) @inner) @same
(predefined_type) @literal
(this_type) @this
(type_identifier) @word
