(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function @abstract
(macro_definition name: (_) @name) @function @public
[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name)] @type
(trait_item name: (_) @name) @interface
(impl_item type: (_) @owner) @extension
(mod_item name: (_) @name body: (_)) @module
(impl_item trait: (_) @supertype)
(trait_item bounds: (trait_bounds (_) @supertype))
(_ return_type: (_) @returns)
(_ (visibility_modifier) @_visibility (#eq? @_visibility "pub")) @public
(attribute_item) @decorator @ignore
((attribute_item) @test_decorator (#match? @test_decorator "^#\\[(\\w+::)*(test|rstest|bench|test_case)\\b"))

(parameters [(self_parameter (self) @receiver) (parameter pattern: (self) @receiver)] @parameter)
(parameters (parameter pattern: (_) @variable type: (_) @annotation) @parameter)
(variadic_parameter) @rest_parameter
(macro_definition name: (_) @rest_parameter)
(closure_parameters (parameter pattern: (_) @variable type: (_) @annotation))
(closure_parameters (_pattern) @variable @parameter)
(let_declaration pattern: (_) @variable type: (_)? @annotation value: (_)? @value)
(let_condition pattern: (_) @variable value: (_) @value)
(for_expression pattern: (_) @variable value: (_) @elements)
(match_expression value: (_) @value body: (match_block (match_arm pattern: (match_pattern . (_) @variable)))
  (#not-match? @variable "^[A-Z]\\w*$"))
(const_item (visibility_modifier)? @public name: (_) @variable type: (_) @annotation value: (_)? @value)
(static_item (visibility_modifier)? @public name: (_) @variable type: (_) @annotation value: (_)? @value)
(type_item (visibility_modifier)? @public name: (_) @variable type: (_) @value)
(associated_type name: (_) @variable)
(struct_item (field_declaration_list (field_declaration name: (_) @variable type: (_) @annotation)))
(enum_variant name: (_) @variable)
(type_parameter name: (_) @variable bounds: (_)? @value)
(where_predicate left: (type_identifier) @reassigned bounds: (_) @value)

(scoped_use_list path: (_) @name) @prefix
(use_declaration argument: [(identifier) (scoped_identifier)] @name @import)
(use_list [(identifier) (scoped_identifier) (self)] @name @import)
(use_as_clause path: (_) @name alias: (_) @alias) @import
(use_wildcard (_)? @name) @import_all
(mod_item name: (_) @source @alias !body) @import @deferred
[(use_declaration) (extern_crate_declaration) (lifetime) (label) (inner_attribute_item) (mod_item !body)] @ignore
(macro_invocation (token_tree) @tokens)
(macro_rule right: (_) @tokens)
[(closure_expression) (function_type)] @lambda
[(block) (match_arm) (if_expression) (for_expression) (while_expression)] @block

(call_expression function: (_) @callee arguments: (_) @arguments) @call
(macro_invocation macro: (identifier) @name) @call
(macro_invocation macro: (scoped_identifier) @callee) @call
(field_expression value: (_) @object field: (_) @name) @member
(scoped_identifier path: (_) @object name: (_) @name) @member
(scoped_type_identifier path: (_) @object name: (_) @name) @member
(generic_function function: (_) @inner) @same
(generic_type type: (_) @inner type_arguments: (type_arguments (_) @argument)) @index
(generic_type_with_turbofish type: (_) @inner) @same
(type_binding type: (_) @inner) @same
(qualified_type type: (_) @inner) @same
[(reference_type type: (_) @inner) (pointer_type type: (_) @inner) (reference_expression value: (_) @inner)] @same
[(trait_bounds (_) @inner) (bounded_type (_) @inner) (or_pattern (_) @inner)] @same
(mut_pattern (identifier) @inner) @same
(struct_pattern (field_pattern) @inner) @same
(field_pattern name: (_) @name pattern: (_) @inner) @part
(field_pattern name: (shorthand_field_identifier) @inner) @same
(shorthand_field_identifier) @name @part
(tuple_struct_pattern type: (_) (_) @inner) @container
(array_type element: (_) @inner) @container
(function_type parameters: (parameters (_) @inner)) @container
[(tuple_type) (tuple_pattern) (slice_pattern) (tuple_expression) (array_expression)] @container
[(try_expression (_) @inner) (index_expression . (_) @inner)] @element
[(struct_expression name: (_) @inner) (type_cast_expression type: (_) @inner)] @instance
[(primitive_type) (string_literal)] @literal
([(identifier) (type_identifier)] @this (#eq? @this "Self"))
[(identifier) (type_identifier) (self) (super) (crate)] @word
