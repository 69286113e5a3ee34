((call method: (identifier) @_test arguments: (argument_list . (string . (string_content) @name)) block: (_)) @test
  (#any-of? @_test "it" "specify" "test" "should" "scenario"))
; A method is called by naming it.
[(method name: (_) @name) (singleton_method name: (_) @name)] @property
[(class name: (_) @name) (module name: (_) @name)] @type
(superclass (_) @supertype)
((call !receiver method: (identifier) @_mix arguments: (argument_list (_) @supertype))
  (#any-of? @_mix "include" "extend" "prepend"))
((method name: (_) @_name) @open (#eq? @_name "method_missing"))
((call method: (identifier) @_name) @open (#any-of? @_name "define_method" "class_eval" "module_eval"))
(return (_) @return)
[(method body: (body_statement (_) @return .)) (singleton_method body: (body_statement (_) @return .))]

[(method_parameters (identifier) @variable @parameter) (block_parameters (identifier) @variable @parameter)]
(optional_parameter name: (_) @variable value: (_) @value) @optional_parameter
(keyword_parameter name: (_) @variable) @optional_parameter
[(splat_parameter name: (_)? @variable) (hash_splat_parameter name: (_)? @variable) (forward_parameter)] @rest_parameter
(block_parameter name: (_) @variable)
(assignment left: [(identifier) (constant) (left_assignment_list)] @variable right: (_) @value)
[(assignment left: (instance_variable) @field right: (_) @value)
 (operator_assignment left: (instance_variable) @field right: (_) @value)]
(exception_variable (_) @variable)
((call method: (identifier) @_name arguments: (argument_list (simple_symbol) @field))
  (#match? @_name "^(attr_(reader|accessor)|delegate|def_delegators?|alias_method)$"))
((call method: (identifier) @_name arguments: (argument_list . (simple_symbol) @variable) block: (_ body: (_ (_) @value .)))
  (#any-of? @_name "let" "let!" "subject"))
(alias name: (_) @variable alias: (_) @value)

((call !receiver method: (identifier) @_name arguments: (argument_list . (string . (string_content) @source .))) @import
  (#any-of? @_name "require" "require_relative"))
[(block) (do_block) (lambda)] @lambda
; Keywords may be one argument or several.
(argument_list [(splat_argument) (hash_splat_argument) (block_argument) (pair) (forward_argument)] @spread)
(if condition: (_) @_if (#match? @_if "respond_to|defined")) @guarded

((call receiver: (_) @callee method: (identifier) @_name @ignore arguments: (_)? @arguments) @call (#eq? @_name "new"))
(call receiver: (_)? @object method: [(identifier) (constant)] @name arguments: (_)? @arguments) @call
(scope_resolution) @path
(element_reference object: (_) @inner) @element
(operator_assignment right: (_) @inner) @same
[(array) (left_assignment_list)] @container
(call receiver: (string) @literal)
(self) @this
[(identifier) (constant) (instance_variable)] @word
