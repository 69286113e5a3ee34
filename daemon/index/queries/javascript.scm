(field_definition property: (_) @name value: [(arrow_function) (function_expression)] @body) @method @public
(field_definition property: (_) @variable value: (_)? @value)
(class_heritage (_) @supertype)
; Any call fits any function, so no parameter is required.
(formal_parameters [(identifier) (object_pattern) (array_pattern) (assignment_pattern)] @variable @optional_parameter)
(formal_parameters (rest_pattern) @variable @rest_parameter)
