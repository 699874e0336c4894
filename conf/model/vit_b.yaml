name: vit_b
width: 768
heads: 12
patch_size: 16
