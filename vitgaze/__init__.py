"""Do Vision Transformers look where people look?"""
