from vitgaze.models.reading.anatomy import examine
from vitgaze.models.reading.attention import class_token_maps


def class_attention(vit, images):
    """(images, layer, head, rows, columns), for a ViT of equal layers."""
    anatomy = examine(vit)
    return class_token_maps(vit, images, anatomy).unflatten(1, (len(anatomy.heads), -1))
