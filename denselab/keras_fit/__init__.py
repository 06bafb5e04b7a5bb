"""`denselab.fit`: the semantics of `model.fit`, with many steps in each compiled call."""
