(function_definition name: (_) @name) @function
(function_definition return_type: (_) @returns)
(class_definition name: (_) @name) @type
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @supertype))
((function_definition name: (_) @_name) @private (#match? @_name "^_([^_]|_.*[^_]$)"))
((class_definition name: (_) @_name) @private (#match? @_name "^_"))
((function_definition name: (_) @_name) @open (#any-of? @_name "__getattr__" "__getattribute__"))
(keyword_argument name: (_) @_name @open (#eq? @_name "metaclass"))
(decorator) @decorator
((decorator) @fixture_decorator (#match? @fixture_decorator "^@(\\w+\\.)*fixture\\b"))
((decorator) @property_decorator (#match? @property_decorator "^@[\\w.]*(property|\\.setter|\\.deleter)\\s*$"))
(return_statement (_) @return)
(yield (_) @return)

(parameters . (identifier) @receiver @parameter (#any-of? @receiver "self" "cls"))
(parameters . (typed_parameter . (identifier) @receiver (#any-of? @receiver "self" "cls")) @parameter)
(parameters (identifier) @injected @parameter)
(lambda_parameters (identifier) @variable @parameter)
(typed_parameter . (identifier) @variable type: (_) @annotation) @parameter
(default_parameter name: (_) @variable value: (_) @value) @optional_parameter
(typed_default_parameter name: (_) @variable type: (_) @annotation) @optional_parameter
(parameters [(list_splat_pattern (_) @variable) (dictionary_splat_pattern (_) @variable)] @rest_parameter)
(typed_parameter . [(list_splat_pattern (_) @variable) (dictionary_splat_pattern (_) @variable)]) @rest_parameter
(assignment left: (_) @variable type: (_)? @annotation right: (_)? @value)
(assignment
  left: (attribute object: (identifier) @_self attribute: (_) @field) type: (_)? @annotation right: (_)? @value
  (#any-of? @_self "self" "cls"))
([(pattern_list (attribute object: (identifier) @_self attribute: (_) @field))
  (as_pattern_target (attribute object: (identifier) @_self attribute: (_) @field))] (#eq? @_self "self"))
(named_expression name: (_) @variable value: (_) @value)
(as_pattern . (_) @value alias: (_) @variable)
(for_statement left: (_) @variable right: (_) @elements)
(for_in_clause left: (_) @variable right: (_) @elements)

(import_statement name: (dotted_name . (identifier) @source @alias)) @import
(import_statement name: (dotted_name (identifier) (identifier) .) @source) @import
(import_statement name: (aliased_import name: (_) @source alias: (_) @alias) @import)
(import_from_statement module_name: (_) @source name: (dotted_name) @name @import)
(import_from_statement module_name: (_) @source name: (aliased_import name: (_) @name alias: (_) @alias) @import)
(import_from_statement module_name: (_) @source (wildcard_import) @import_all)
[(import_statement) (import_from_statement) (future_import_statement)] @ignore
(keyword_argument name: (_) @ignore)
(if_statement condition: (_) @_if consequence: (_) @deferred (#match? @_if "TYPE_CHECKING|__main__"))
((try_statement body: (_) @guarded (except_clause . (_) @_caught))
  (#match? @_caught "ImportError|ModuleNotFoundError|AttributeError|NameError|TypeError"))
(with_statement (with_clause) @_with body: (_) @guarded (#match? @_with "[rR]aises|suppress"))
(if_statement condition: (_) @_if (#match? @_if "hasattr|version_info")) @guarded
(lambda) @lambda
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @block
(argument_list [(list_splat) (dictionary_splat)] @spread)

((call function: (identifier) @_name) @super (#eq? @_name "super"))
((call function: (_) @_name arguments: (argument_list . (_) @inner)) @instance (#match? @_name "^(\\w+\\.)?cast$"))
(call function: (_) @callee arguments: [(argument_list) @arguments (generator_expression)]) @call
(decorator [(identifier) (attribute)] @callee) @call
((attribute object: (identifier) @_self attribute: (_) @_class) @this (#eq? @_self "self") (#eq? @_class "__class__"))
(attribute object: (_) @object attribute: (_) @name) @member
(attribute object: (string) @literal)
(subscript value: (_) @inner subscript: (_) @argument) @index
(generic_type (identifier) @inner (type_parameter (_) @argument)) @index
(member_type (_) @object (identifier) @name) @member
(type (string (string_content) @inner @path) @same)
(union_type (_) @inner) @same
(type (binary_operator (_) @inner) @same)
(boolean_operator (_) @inner) @same
(conditional_expression . (_) @inner (_) (_) @inner) @same
(assignment right: (_) @inner) @same
[(list) (tuple) (set) (expression_list) (pattern_list) (tuple_pattern) (list_pattern)] @container
(list_comprehension body: (_) @inner) @container
(identifier) @word
