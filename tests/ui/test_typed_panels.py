"""The Working and Code panels on typed formulas."""


def test_a_function_has_its_working_and_its_script(open_window):
    user = open_window("function:narrow-valley")
    assert "∂f/∂x = x/10 = (−7)/10 = −0.7" in user.panel("working").formulas.accessibleName()
    assert "cost = x**2 / 20 + y**2" in user.panel("code").fields["tensorflow"].toPlainText()
