"""The methods: one folder or file for each, what they can offer, and the rule that picks one."""
